/** Finds the floor under a camera, in voxels that may show more desk than floor. */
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
  const levels: Level[] = [];
  for (let level = Math.floor(eye[2] - HIGHEST_CAMERA_M / CELL_M); level < Math.floor(eye[2]); level++) {
    const counts: Level = { level, tops: 0, known: 0 };
    for (const { at } of tiles.filter((tile) => tile.at[2] === Math.floor(level / TILE_EDGE))) {
      const [here, above] = [level, level + 1].map((each) => {
        const layer = Math.floor(each / TILE_EDGE);
        return byPlace.get([at[0], at[1], layer].join())?.subarray((each - layer * TILE_EDGE) * LEVEL_VOXELS);
      });
      for (let voxel = 0; voxel < LEVEL_VOXELS; voxel++) {
        const evidence = here?.[voxel] ?? 0;
        if (evidence !== 0) counts.known++;
        if (evidence > 0 && (above?.[voxel] ?? 0) < 0) counts.tops++;
      }
    }
    levels.push(counts);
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
