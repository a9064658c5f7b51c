/** Flattens voxels and the camera's path into the plan of one storey. */
import { floorHeightM } from "./floor-height.ts";
import {
  BLOCKED,
  CELL_M,
  cellAt,
  cellsAlong,
  cellsAround,
  centreOf,
  type FloorPlan,
  FREE,
  isOnStorey,
  UNKNOWN,
  walksOf,
} from "./floor-plan.ts";
import { heightM, type Pose, type UpAxis, type Vec3 } from "./geometry.ts";
import { TILE_EDGE, type Tile, voxelPointOf } from "./voxels.ts";

/** Anything lower is the floor, or noise in it. */
const LOWEST_OBSTACLE_M: number = 0.2;
/** Obstacles count up to the camera's height, and at least up to this. Space seen empty this low is free. */
const LOW_M: number = 0.6;
/** Space seen empty this far under the floor is a stairwell or a ledge. */
const DROP_M: number = 0.3;
/** A level camera at head height sees nothing low this near, so there the space above must do. */
const BLIND_M: number = 2.5;
const BODY_RADIUS_M: number = 0.25;
const WIDEST_GAP_CELLS: number = 4;

/** What a column of voxels shows, as bits. */
const SEEN = { obstacle: 1, floor: 2, emptyLow: 4, emptyHigh: 8, drop: 16 } as const;

/** With no cells known yet. It is a whole number of tiles, and has room round the path. */
function blankPlan(
  tiles: readonly Tile[],
  rest: Omit<FloorPlan, "originM" | "cellM" | "columns" | "rows" | "cells">,
): FloorPlan {
  const places = rest.pathM.map((pointM) => voxelPointOf(pointM, rest.up));
  const margin = BODY_RADIUS_M / CELL_M + 1;
  const span = (axis: 0 | 1): [first: number, cells: number] => {
    const all = new Set(tiles.map(({ at }) => at[axis]));
    for (const place of places) {
      for (const side of [-margin, margin]) all.add(Math.floor((place[axis] + side) / TILE_EDGE));
    }
    return [Math.min(...all) * TILE_EDGE, (Math.max(...all) - Math.min(...all) + 1) * TILE_EDGE];
  };
  const [[west, columns], [south, rows]] = [span(0), span(1)];
  const cells = new Uint8Array(columns * rows);
  return { ...rest, originM: [west * CELL_M, south * CELL_M], cellM: CELL_M, columns, rows, cells };
}

/** What a solid voxel and an empty one mean, this far above the floor. */
function meaningsAt(aboveM: number, headroomM: number): [solid: number, empty: number] {
  const isUpTo = (limitM: number): boolean => aboveM < limitM + CELL_M / 2;
  if (isUpTo(-DROP_M - CELL_M) || !isUpTo(headroomM)) return [0, 0];
  if (isUpTo(-DROP_M)) return [0, SEEN.drop];
  if (isUpTo(LOWEST_OBSTACLE_M - CELL_M)) return [SEEN.floor, 0];
  return [SEEN.obstacle, isUpTo(LOW_M) ? SEEN.emptyLow : SEEN.emptyHigh];
}

function columnsSeen(plan: FloorPlan, tiles: readonly Tile[], headroomM: number): Uint8Array {
  const seen = new Uint8Array(plan.cells.length);
  const [west, south] = [Math.round(plan.originM[0] / CELL_M), Math.round(plan.originM[1] / CELL_M)];
  for (const { at, voxels } of tiles) {
    const corner = (at[1] * TILE_EDGE - south) * plan.columns + at[0] * TILE_EDGE - west;
    for (let level = 0; level < TILE_EDGE; level++) {
      const [solid, empty] = meaningsAt((at[2] * TILE_EDGE + level) * CELL_M - plan.floorM, headroomM);
      if (solid === 0 && empty === 0) continue;
      for (let voxel = 0; voxel < TILE_EDGE ** 2; voxel++) {
        const evidence = voxels[level * TILE_EDGE ** 2 + voxel] as number;
        if (evidence === 0) continue;
        const cell = corner + Math.floor(voxel / TILE_EDGE) * plan.columns + (voxel % TILE_EDGE);
        seen[cell] = (seen[cell] as number) | (evidence > 0 ? solid : empty);
      }
    }
  }
  return seen;
}

function stateFrom(seen: number): number {
  if (seen & SEEN.obstacle || (seen & SEEN.drop && !(seen & SEEN.floor))) return BLOCKED;
  return seen & (SEEN.floor | SEEN.emptyLow) ? FREE : UNKNOWN;
}

/** Obstacles stand, even on the path: they may have come since. */
function freeThePath(plan: FloorPlan, seen: Uint8Array): void {
  const freeAround = (cells: number[], radiusM: number, isFreed: (cell: number) => boolean): void => {
    for (const centre of new Set(cells)) {
      for (const cell of cellsAround(plan, centreOf(plan, centre), radiusM)) {
        if (plan.cells[cell] === UNKNOWN && isFreed(cell)) plan.cells[cell] = FREE;
      }
    }
  };
  const walked = walksOf(plan).flatMap((walk) =>
    walk.flatMap((pointM, index) => cellsAlong(plan, walk[index - 1] ?? pointM, pointM)),
  );
  freeAround(walked, BODY_RADIUS_M, () => true);
  if (!plan.hasDepth) return;
  const stood = plan.pathM.map((pointM) => cellAt(plan, pointM));
  freeAround(stood, BLIND_M, (cell) => ((seen[cell] as number) & SEEN.emptyHigh) !== 0);
}

/** Frees short runs of unknown cells that have a free one at each end, along rows and then along columns. */
function closeGaps({ cells, columns, rows }: FloorPlan): void {
  const close = (first: number, stride: number, count: number): void => {
    let lastFree = Number.NEGATIVE_INFINITY;
    for (let index = 0; index < count; index++) {
      const state = cells[first + index * stride];
      if (state === BLOCKED) lastFree = Number.NEGATIVE_INFINITY;
      if (state !== FREE) continue;
      if (index - lastFree - 1 <= WIDEST_GAP_CELLS) {
        for (let gap = lastFree + 1; gap < index; gap++) cells[first + gap * stride] = FREE;
      }
      lastFree = index;
    }
  };
  for (let row = 0; row < rows; row++) close(row * columns, 1, columns);
  for (let column = 0; column < columns; column++) close(column, columns, rows);
}

/** The tiles and the path must be near the latest pose, since the plan covers them all. */
export function flatten(
  tiles: readonly Tile[],
  nearbyPathM: readonly Vec3[],
  latest: Pose,
  up: UpAxis,
): FloorPlan {
  const eyeM = heightM(latest.positionM, up);
  const floorM = floorHeightM(tiles, voxelPointOf(latest.positionM, up));
  const storey = { up, floorM: floorM ?? eyeM, hasDepth: floorM !== undefined };
  const pathM = nearbyPathM.filter((pointM) => isOnStorey(storey, pointM));
  const shown = storey.hasDepth ? tiles : [];
  const plan = blankPlan(shown, { ...storey, pathM, latest });
  const seen = columnsSeen(plan, shown, Math.max(LOW_M, eyeM - plan.floorM));
  plan.cells.set(seen.map(stateFrom));
  freeThePath(plan, seen);
  if (plan.hasDepth) closeGaps(plan);
  return plan;
}
