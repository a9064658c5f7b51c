/** The occupancy memory, adapting ExploreEQA (Ren et al., 2024): sparse tiles of voxels, and the camera's path. */
import { range } from "../maths.ts";
import { flatten } from "./flatten.ts";
import { CELL_M, emptyPlan, type FloorPlan, HIGHEST_CAMERA_M } from "./floor-plan.ts";
import { minus, onFloor, type Pose, type UpAxis, type Vec3 } from "./geometry.ts";
import type { Shelf, Shelves } from "./shelf.ts";
import { type DepthViewpoint, hasDepth, type Viewpoint } from "./viewpoint.ts";
import { addVotes, TILE_EDGE, TILE_VOXELS, type Tile, votesOf, voxelPointOf } from "./voxels.ts";

/** 16 MiB of voxels: about 3,500 m² of floor. */
export const MAX_TILES: number = 4096;
/** Finding the oldest tiles reads every tile's time, so this share goes at once. */
const EVICTED_SHARE: number = 1 / 32;
/** The path is a ring of rows, each a stretch of poses: about 2 km of keyframes. */
const STRETCH_POSES: number = 32;
const MAX_STRETCHES: number = 128;
export const MAX_PATH_POSES: number = STRETCH_POSES * MAX_STRETCHES;
/** A plan reaches this far each way from the latest pose, and then to the edge of a tile. */
export const WINDOW_M: number = 24;
/** Further than any place on Earth, in any frame. */
const FURTHEST_M: number = 1e8;

interface Summary {
  latest: Pose;
  /** Ever added. */
  poses: number;
  tiles: number;
}

const SUMMARY: string = "summary";

function isUsable({ positionM, orientation }: Pose): boolean {
  return (
    positionM.every((metres) => Math.abs(metres) < FURTHEST_M) &&
    Math.abs(Math.hypot(...orientation) - 1) < 0.01
  );
}

export class Occupancy {
  readonly #up: UpAxis;
  readonly #maxTiles: number;
  readonly #summary: Shelf<Summary>;
  readonly #tiles: Shelf<Uint8Array>;
  /** Apart from the tiles, so that a view which changes no voxel writes none. */
  readonly #seenMs: Shelf<number>;
  readonly #path: Shelf<Vec3[]>;

  constructor(shelves: Shelves, up: UpAxis, maxTiles: number = MAX_TILES) {
    this.#up = up;
    this.#maxTiles = maxTiles;
    this.#summary = shelves("occupancy.summary");
    this.#tiles = shelves("occupancy.tiles");
    this.#seenMs = shelves("occupancy.seen");
    this.#path = shelves("occupancy.path");
  }

  /** The view added last is the latest. `timeMs` decides only what is evicted. A pose that is nowhere is left out. */
  add(viewpoint: Viewpoint, timeMs: number): void {
    if (!isUsable(viewpoint.pose)) return;
    const { positionM, orientation } = viewpoint.pose;
    const { poses, tiles } = this.#summary.get(SUMMARY) ?? { poses: 0, tiles: 0 };
    const stretch = String(Math.floor(poses / STRETCH_POSES) % MAX_STRETCHES);
    const earlierM = poses % STRETCH_POSES === 0 ? [] : (this.#path.get(stretch) ?? []);
    this.#path.set(stretch, [...earlierM, positionM]);
    this.#summary.set(SUMMARY, {
      latest: { positionM, orientation },
      poses: poses + 1,
      tiles: hasDepth(viewpoint) ? this.#addDepth(viewpoint, timeMs, tiles) : tiles,
    });
  }

  /** Of the storey of the latest pose, within the window round it. */
  plan(): FloorPlan {
    const summary = this.#summary.get(SUMMARY);
    if (!summary) return emptyPlan(this.#up);
    const { latest, poses } = summary;
    const stretches = Math.ceil(poses / STRETCH_POSES);
    const pathM = range(Math.max(0, stretches - MAX_STRETCHES), stretches)
      .flatMap((stretch) => this.#path.get(String(stretch % MAX_STRETCHES)) ?? [])
      .filter((pointM) =>
        onFloor(minus(pointM, latest.positionM), this.#up).every((m) => Math.abs(m) <= WINDOW_M),
      );
    return flatten(this.#tilesAround(latest.positionM), pathM, latest, this.#up);
  }

  /** The tiles held. There are none without depth. */
  count(): number {
    return this.#summary.get(SUMMARY)?.tiles ?? 0;
  }

  /** Gives the number of tiles held afterwards. */
  #addDepth(viewpoint: DepthViewpoint, timeMs: number, tilesBefore: number): number {
    let tiles = tilesBefore;
    const inView = new Set<string>();
    for (const { at, voxels } of votesOf(viewpoint, this.#up)) {
      const key = at.join();
      const stored = this.#voxelsOf(key);
      const evidence = stored ?? new Int8Array(TILE_VOXELS);
      if (addVotes(evidence, voxels)) this.#tiles.set(key, new Uint8Array(evidence.buffer));
      this.#seenMs.set(key, timeMs);
      inView.add(key);
      if (!stored) tiles++;
    }
    if (tiles <= this.#maxTiles) return tiles;
    const kept = Math.ceil(this.#maxTiles * (1 - EVICTED_SHARE));
    this.#evict(tiles - kept, inView);
    return kept;
  }

  /** What is in view goes last, even if the clock has been set back. */
  #evict(count: number, inView: ReadonlySet<string>): void {
    const oldestFirst = [...this.#seenMs.keys()]
      .map((key) => ({ key, seenMs: inView.has(key) ? Number.MAX_VALUE : (this.#seenMs.get(key) as number) }))
      .sort((a, b) => a.seenMs - b.seenMs || (a.key < b.key ? -1 : 1));
    for (const { key } of oldestFirst.slice(0, count)) {
      this.#tiles.delete(key);
      this.#seenMs.delete(key);
    }
  }

  /** A copy, since a store may reuse the bytes that it hands out. */
  #voxelsOf(key: string): Int8Array | undefined {
    const bytes = this.#tiles.get(key);
    return bytes && new Int8Array(bytes);
  }

  #tilesAround(positionM: Vec3): Tile[] {
    const eye = voxelPointOf(positionM, this.#up);
    const span = (axis: 0 | 1 | 2, beforeM: number, afterM: number): number[] =>
      range(
        Math.floor((eye[axis] - beforeM / CELL_M) / TILE_EDGE),
        Math.floor((eye[axis] + afterM / CELL_M) / TILE_EDGE) + 1,
      );
    const tiles: Tile[] = [];
    for (const z of span(2, HIGHEST_CAMERA_M + 0.4, 0.6)) {
      for (const y of span(1, WINDOW_M, WINDOW_M)) {
        for (const x of span(0, WINDOW_M, WINDOW_M)) {
          const voxels = this.#voxelsOf([x, y, z].join());
          if (voxels) tiles.push({ at: [x, y, z], voxels });
        }
      }
    }
    return tiles;
  }
}
