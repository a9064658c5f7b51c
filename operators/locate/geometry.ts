/** Points, poses and the floor plane. The world is the frame of the poses given: right-handed, in metres. */
import { indexOfMax } from "../maths.ts";

export type Vec3 = readonly [x: number, y: number, z: number];
/** Of length 1, in the order of ROS and TUM. */
export type Quaternion = readonly [x: number, y: number, z: number, w: number];
/** On the floor plane. Seen from above, the first axis points right and the second up the page. */
export type FloorPoint = readonly [number, number];

/** Camera to world, with optical axes: x right, y down, z forward. */
export interface Pose {
  positionM: Vec3;
  orientation: Quaternion;
}

export const UP_AXES = ["z", "y", "x", "-z", "-y", "-x"] as const;
export type UpAxis = (typeof UP_AXES)[number];

export function plus(a: Vec3, b: Vec3): Vec3 {
  return [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
}

export function minus(a: Vec3, b: Vec3): Vec3 {
  return [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
}

export function times(a: Vec3, factor: number): Vec3 {
  return [a[0] * factor, a[1] * factor, a[2] * factor];
}

export function along(a: Vec3, b: Vec3): number {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

export function cross(a: Vec3, b: Vec3): Vec3 {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

export function distanceM(a: Vec3, b: Vec3): number {
  return Math.hypot(...minus(a, b));
}

export function rotate([x, y, z, w]: Quaternion, point: Vec3): Vec3 {
  const twice = times(cross([x, y, z], point), 2);
  return plus(plus(point, times(twice, w)), cross([x, y, z], twice));
}

export function inverse([x, y, z, w]: Quaternion): Quaternion {
  return [-x, -y, -z, w];
}

/** The rotation `second`, and then `first`, as with matrices. */
export function product(first: Quaternion, second: Quaternion): Quaternion {
  const [a, b]: [Vec3, Vec3] = [
    [first[0], first[1], first[2]],
    [second[0], second[1], second[2]],
  ];
  const vector = plus(plus(times(b, first[3]), times(a, second[3])), cross(a, b));
  return [...vector, first[3] * second[3] - along(a, b)];
}

/** The rotation that takes x, y and z to three axes that are square and right-handed (Shepperd, 1978). */
export function orientationOf(x: Vec3, y: Vec3, z: Vec3): Quaternion {
  const multiples: Quaternion[] = [
    [1 + x[0] - y[1] - z[2], x[1] + y[0], x[2] + z[0], y[2] - z[1]],
    [x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2]],
    [x[2] + z[0], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0]],
    [y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]],
  ];
  const best = multiples[indexOfMax(multiples.map((each) => Math.hypot(...each)))] as Quaternion;
  const length = Math.hypot(...best);
  return [best[0] / length, best[1] / length, best[2] / length, best[3] / length];
}

export function toWorld({ positionM, orientation }: Pose, inCameraM: Vec3): Vec3 {
  return plus(positionM, rotate(orientation, inCameraM));
}

export function toCamera({ positionM, orientation }: Pose, pointM: Vec3): Vec3 {
  return rotate(inverse(orientation), minus(pointM, positionM));
}

export function forwardOf({ orientation }: Pose): Vec3 {
  return rotate(orientation, [0, 0, 1]);
}

/** Between the directions in which two cameras look. */
export function turnDeg(a: Pose, b: Pose): number {
  return (Math.acos(Math.max(-1, Math.min(1, along(forwardOf(a), forwardOf(b))))) * 180) / Math.PI;
}

export interface Motion {
  moveM: number;
  turnDeg: number;
}

/** By either measure. */
export function hasMoved(from: Pose, to: Pose, least: Motion): boolean {
  return distanceM(from.positionM, to.positionM) >= least.moveM || turnDeg(from, to) >= least.turnDeg;
}

/** The floor's two axes and up, right-handed, so that no map is mirrored. */
// biome-ignore format: a table
const FLOOR_AXES: Readonly<Record<UpAxis, readonly [Vec3, Vec3, Vec3]>> = {
  z: [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
  y: [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
  x: [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
  "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
  "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
  "-x": [[0, 1, 0], [0, 0, -1], [-1, 0, 0]],
};

export function onFloor(pointM: Vec3, up: UpAxis): FloorPoint {
  return [along(pointM, FLOOR_AXES[up][0]), along(pointM, FLOOR_AXES[up][1])];
}

export function heightM(pointM: Vec3, up: UpAxis): number {
  return along(pointM, FLOOR_AXES[up][2]);
}

export function offFloor([first, second]: FloorPoint, atHeightM: number, up: UpAxis): Vec3 {
  const axes = FLOOR_AXES[up];
  return plus(plus(times(axes[0], first), times(axes[1], second)), times(axes[2], atHeightM));
}

export function floorDistanceM(a: Vec3, b: Vec3, up: UpAxis): number {
  return Math.hypot(...onFloor(minus(a, b), up));
}

/** An upright camera. It must not look straight up or down. */
export function lookingAt(positionM: Vec3, targetM: Vec3, up: UpAxis): Pose {
  const unit = (vector: Vec3): Vec3 => times(vector, 1 / Math.hypot(...vector));
  const forward = unit(minus(targetM, positionM));
  const right = unit(cross(forward, FLOOR_AXES[up][2]));
  return { positionM, orientation: orientationOf(right, cross(forward, right), forward) };
}
