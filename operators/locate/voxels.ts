/** What one depth image says about the voxels in front of it, and how that evidence adds up. */
import { CELL_M } from "./floor-plan.ts";
import { heightM, onFloor, rotate, type UpAxis, type Vec3 } from "./geometry.ts";
import type { DepthViewpoint } from "./viewpoint.ts";

/** A tile is a cube of this many voxels a side. They run along the floor's first axis, its second, then up. */
export const TILE_EDGE: number = 16;
export const TILE_VOXELS: number = TILE_EDGE ** 3;
/** Depth errs by more than a voxel beyond this. */
const RANGE_M: number = 5;
/** Nearer readings are the wearer's hands, or the robot itself. */
const NEAREST_M: number = 0.3;
/** A voxel is seen through only if the reading is this far behind its centre. */
const BEHIND_M: number = 0.15;

/** A vote above 0 is how much of a voxel's face the readings cover, in hundredths. Less than this is stray pixels. */
const HIT: number = 15;
const MISS: number = -1;
/** Evidence is 0 for unknown, and otherwise odd: two hits fill the emptiest voxel, and three misses clear the fullest. */
const MOST_EVIDENCE: number = 5;

export interface Tile {
  /** In tiles from the world's origin. */
  at: Vec3;
  /** Above 0 is solid, and below 0 is empty. */
  voxels: Int8Array;
}

/** The floor's two axes and up. */
function upright(vector: Vec3, up: UpAxis): Vec3 {
  return [...onFloor(vector, up), heightM(vector, up)];
}

/** In voxels, with fractions. Levels are centred on round heights, where most maps have their floor. */
export function voxelPointOf(pointM: Vec3, up: UpAxis): Vec3 {
  const [x, y, z] = upright(pointM, up);
  return [x / CELL_M, y / CELL_M, z / CELL_M + 0.5];
}

/** A camera in a box of whole tiles, measured in voxels from the box's corner. */
interface Camera {
  eye: Vec3;
  right: Vec3;
  down: Vec3;
  forward: Vec3;
}

/** Enough tiles a side to hold everything in range, with the camera in the middle one. */
const REACH_TILES: number = Math.ceil(RANGE_M / CELL_M / TILE_EDGE);
const BOX_TILES: number = 2 * REACH_TILES + 1;

function boxIndex(x: number, y: number, z: number): number {
  return (
    (Math.floor(z / TILE_EDGE) * BOX_TILES + Math.floor(y / TILE_EDGE)) * BOX_TILES +
    Math.floor(x / TILE_EDGE)
  );
}

/** Marks the voxel at the end of each ray, and opens every tile that the rays cross. */
function markHits(
  { eye, right, down, forward }: Camera,
  { lens, depth }: DepthViewpoint,
): Map<number, Int8Array> {
  const marks = new Map<number, Int8Array>();
  const pixelCover = 100 / Math.abs(lens.fx * depth.width * lens.fy * depth.height);
  const isOpen = new Uint8Array(BOX_TILES ** 3);
  const open = (tile: number): void => {
    if (isOpen[tile] === 0) marks.set(tile, new Int8Array(TILE_VOXELS));
    isOpen[tile] = 1;
  };
  for (let row = 0; row < depth.height; row++) {
    const below = ((row + 0.5) / depth.height - lens.cy) / lens.fy;
    for (let column = 0; column < depth.width; column++) {
      const depthM = (depth.millimetres[row * depth.width + column] as number) / 1000;
      const across = ((column + 0.5) / depth.width - lens.cx) / lens.fx;
      const dx = forward[0] + across * right[0] + below * down[0];
      const dy = forward[1] + across * right[1] + below * down[1];
      const dz = forward[2] + across * right[2] + below * down[2];
      const furthestM = RANGE_M / Math.sqrt(dx * dx + dy * dy + dz * dz);
      if (!(depthM >= NEAREST_M && furthestM > 0)) continue;
      const end = Math.min(depthM, furthestM) / CELL_M;
      // Neighbouring rays start at different depths, so that between them they miss no tile.
      for (let step = end - ((row + column) % TILE_EDGE); step > 0; step -= TILE_EDGE) {
        open(boxIndex(eye[0] + dx * step, eye[1] + dy * step, eye[2] + dz * step));
      }
      if (depthM > furthestM) continue;
      const x = Math.floor(eye[0] + dx * end);
      const y = Math.floor(eye[1] + dy * end);
      const z = Math.floor(eye[2] + dz * end);
      const tile = boxIndex(x, y, z);
      open(tile);
      const votes = marks.get(tile) as Int8Array;
      const voxel = ((z % TILE_EDGE) * TILE_EDGE + (y % TILE_EDGE)) * TILE_EDGE + (x % TILE_EDGE);
      votes[voxel] = Math.min(
        HIT,
        (votes[voxel] as number) + Math.max(1, Math.round(end * end * pixelCover)),
      );
    }
  }
  return marks;
}

/** Projects each voxel of a tile into the depth image, as ExploreEQA does. One that holds a reading is never a miss. */
function markMisses(marks: Int8Array, tile: Vec3, camera: Camera, { lens, depth }: DepthViewpoint): void {
  const { eye, right, down, forward } = camera;
  const { width, height, millimetres } = depth;
  const { fx, fy, cx, cy } = lens;
  for (let line = 0; line < TILE_EDGE ** 2; line++) {
    const y = tile[1] * TILE_EDGE + (line % TILE_EDGE) + 0.5 - eye[1];
    const z = tile[2] * TILE_EDGE + Math.floor(line / TILE_EDGE) + 0.5 - eye[2];
    const across = y * right[1] + z * right[2];
    const below = y * down[1] + z * down[2];
    const beyond = y * forward[1] + z * forward[2];
    const spare = (RANGE_M / CELL_M) ** 2 - y * y - z * z;
    for (let step = 0, x = tile[0] * TILE_EDGE + 0.5 - eye[0]; step < TILE_EDGE; step++, x++) {
      const ahead = beyond + x * forward[0];
      if (ahead <= 0 || x * x > spare) continue;
      const u = cx + (fx * (across + x * right[0])) / ahead;
      const v = cy + (fy * (below + x * down[0])) / ahead;
      if (!(u >= 0 && u < 1 && v >= 0 && v < 1) || marks[line * TILE_EDGE + step] !== 0) continue;
      const readingMm = millimetres[Math.floor(v * height) * width + Math.floor(u * width)] as number;
      if (readingMm > (ahead * CELL_M + BEHIND_M) * 1000) marks[line * TILE_EDGE + step] = MISS;
    }
  }
}

/** The tiles that a view says anything about, with one vote for each voxel that it hit or saw through. */
export function votesOf(viewpoint: DepthViewpoint, up: UpAxis): Tile[] {
  const eye = voxelPointOf(viewpoint.pose.positionM, up);
  const cornerAt = (axis: 0 | 1 | 2): number => Math.floor(eye[axis] / TILE_EDGE) - REACH_TILES;
  const [west, south, bottom] = [cornerAt(0), cornerAt(1), cornerAt(2)];
  const axisOf = (inCamera: Vec3): Vec3 => upright(rotate(viewpoint.pose.orientation, inCamera), up);
  const camera: Camera = {
    eye: [eye[0] - west * TILE_EDGE, eye[1] - south * TILE_EDGE, eye[2] - bottom * TILE_EDGE],
    right: axisOf([1, 0, 0]),
    down: axisOf([0, 1, 0]),
    forward: axisOf([0, 0, 1]),
  };
  return [...markHits(camera, viewpoint)].flatMap(([index, voxels]): Tile[] => {
    const [x, y, z] = [
      index % BOX_TILES,
      Math.floor(index / BOX_TILES) % BOX_TILES,
      Math.floor(index / BOX_TILES ** 2),
    ];
    markMisses(voxels, [x, y, z], camera, viewpoint);
    return voxels.includes(HIT) || voxels.includes(MISS)
      ? [{ at: [west + x, south + y, bottom + z], voxels }]
      : [];
  });
}

/** Says whether the evidence changed. */
export function addVotes(evidence: Int8Array, votes: Int8Array): boolean {
  let changed = false;
  for (let voxel = 0; voxel < TILE_VOXELS; voxel++) {
    if (votes[voxel] !== HIT && votes[voxel] !== MISS) continue;
    const before = evidence[voxel] as number;
    const after =
      votes[voxel] === HIT
        ? Math.min(MOST_EVIDENCE, (before || -1) + 4)
        : Math.max(-MOST_EVIDENCE, (before || 1) - 2);
    evidence[voxel] = after;
    changed ||= after !== before;
  }
  return changed;
}
