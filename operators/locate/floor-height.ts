/** Finds the floor under a camera, in voxels that may show more desk than floor. */
import { range } from "../maths.ts";
import { CELL_M, HIGHEST_CAMERA_M } from "./floor-plan.ts";
import type { Vec3 } from "./geometry.ts";
import { TILE_EDGE, type Tile } from "./voxels.ts";

const LEVEL_VOXELS: number = TILE_EDGE ** 2;
/** Only tiles this near count, if they show a floor, so that the plan follows a ramp or a split level. */
const NEARBY_M: number = 6;
const FEWEST_VOXELS: number = 20;
/** A floor may be this much smaller than the largest surface above it. */
const LEAST_SHARE: number = 0.2;

interface Level {
  level: number;
  /** Solid voxels with empty space above. */
  tops: number;
  known: number;
}

/** From the lowest floor that the camera could be above, up to the camera. */
function levelsUnder(tiles: readonly Tile[], eye: Vec3): Level[] {
  const byPlace = new Map(tiles.map(({ at, voxels }) => [at.join(), voxels]));
  const lowest = Math.floor(eye[2] - HIGHEST_CAMERA_M / CELL_M);
  const levels = range(lowest, Math.floor(eye[2])).map((level): Level => ({ level, tops: 0, known: 0 }));
  for (const { at, voxels } of tiles) {
    for (let layer = 0; layer < TILE_EDGE; layer++) {
      const counts = levels[at[2] * TILE_EDGE + layer - lowest];
      if (!counts) continue;
      const above = layer + 1 < TILE_EDGE ? voxels : byPlace.get([at[0], at[1], at[2] + 1].join());
      const [first, firstAbove] = [layer * LEVEL_VOXELS, ((layer + 1) % TILE_EDGE) * LEVEL_VOXELS];
      for (let voxel = 0; voxel < LEVEL_VOXELS; voxel++) {
        const evidence = voxels[first + voxel] as number;
        if (evidence !== 0) counts.known++;
        if (evidence > 0 && above && (above[firstAbove + voxel] as number) < 0) counts.tops++;
      }
    }
  }
  return levels;
}

/** The lowest large surface that has less seen beneath it than on it. */
function seenFloorM(levels: readonly Level[]): number | undefined {
  const topsAt = (index: number): number => levels[index]?.tops ?? 0;
  const enough = Math.max(FEWEST_VOXELS, LEAST_SHARE * Math.max(...levels.map(({ tops }) => tops)));
  const index = levels.findIndex(
    ({ tops }, at) => tops >= enough && tops >= topsAt(at + 1) && tops > (levels[at - 3]?.known ?? 0),
  );
  const floor = levels[index];
  if (!floor) return undefined;
  const [below, above] = [topsAt(index - 1), topsAt(index + 1)];
  return (floor.level + (above - below) / (below + floor.tops + above)) * CELL_M;
}

/**
 * `eye` is in voxels. If no floor has been seen, it is taken to lie just under the lowest thing that has.
 * Undefined if nothing has been seen below the camera.
 */
export function floorHeightM(tiles: readonly Tile[], eye: Vec3): number | undefined {
  const isNearby = ({ at }: Tile): boolean =>
    Math.hypot((at[0] + 0.5) * TILE_EDGE - eye[0], (at[1] + 0.5) * TILE_EDGE - eye[1]) * CELL_M <= NEARBY_M;
  const nearbyM = seenFloorM(levelsUnder(tiles.filter(isNearby), eye));
  if (nearbyM !== undefined) return nearbyM;
  const levels = levelsUnder(tiles, eye);
  const lowest = levels.find(({ known }) => known >= FEWEST_VOXELS);
  return seenFloorM(levels) ?? (lowest && (lowest.level - 1) * CELL_M);
}
