/** Turns poses as people give them into camera-to-world poses with optical axes. */
import {
  along,
  cross,
  inverse,
  orientationOf,
  type Pose,
  product,
  type Quaternion,
  rotate,
  times,
  toWorld,
  type Vec3,
} from "./geometry.ts";

export const CAMERA_AXES = ["optical", "body", "opengl"] as const;
export type CameraAxes = (typeof CAMERA_AXES)[number];

export interface Convention {
  axes: CameraAxes;
  /** The poses are world-to-camera. */
  inverted: boolean;
  /** The camera on the posed body, if they are not the same. */
  mount?: Pose | undefined;
}

/** Why some numbers are not a pose. */
export interface Flaw {
  flaw: string;
}

/** Optical axes, as seen from each kind: ROS's x forward and z up, and OpenGL's y up and z backward. */
const OPTICAL_IN: Readonly<Record<CameraAxes, Quaternion>> = {
  optical: [0, 0, 0, 1],
  body: [-0.5, 0.5, -0.5, 0.5],
  opengl: [1, 0, 0, 0],
};

/** Enough for numbers that were rounded to two decimals. */
const RIGID_TOLERANCE: number = 0.02;
/** Beyond the Earth's own coordinates. */
const MAX_COORDINATE_M: number = 1e8;
const NOT_FINITE: Flaw = { flaw: "a value is not a finite number" };

export function isFlaw(value: object): value is Flaw {
  return "flaw" in value;
}

export function opticalPose(given: Pose, { axes, inverted, mount }: Convention): Pose {
  const body = inverted ? inversePose(given) : given;
  const { positionM, orientation } = mount ? composed(body, mount) : body;
  return { positionM, orientation: product(orientation, OPTICAL_IN[axes]) };
}

export function inversePose({ positionM, orientation }: Pose): Pose {
  const back = inverse(orientation);
  return { positionM: times(rotate(back, positionM), -1), orientation: back };
}

/** `inner` is given in the frame that `outer` places. */
export function composed(outer: Pose, inner: Pose): Pose {
  return {
    positionM: toWorld(outer, inner.positionM),
    orientation: product(outer.orientation, inner.orientation),
  };
}

/** From x y z qx qy qz qw. */
export function poseOfQuaternion(values: readonly number[]): Pose | Flaw {
  if (values.length !== 7) return { flaw: `expected 7 numbers for a pose, but found ${values.length}` };
  if (!values.every(Number.isFinite)) return NOT_FINITE;
  const [x, y, z, qx, qy, qz, qw] = values as [...Vec3, ...Quaternion];
  const length = Math.hypot(qx, qy, qz, qw);
  if (Math.abs(length - 1) > RIGID_TOLERANCE) return { flaw: "the quaternion's length is not 1" };
  return placed([x, y, z], [qx / length, qy / length, qz / length, qw / length]);
}

/** From a 4×4 matrix row by row, with or without its last row. */
export function poseOfMatrix(values: readonly number[]): Pose | Flaw {
  if (values.length !== 16 && values.length !== 12)
    return { flaw: `expected 16 or 12 numbers for a matrix, but found ${values.length}` };
  if (!values.every(Number.isFinite)) return NOT_FINITE;
  const isNear = (value: number, wanted: number): boolean => Math.abs(value - wanted) <= RIGID_TOLERANCE;
  if (!values.slice(12).every((value, place) => isNear(value, place === 3 ? 1 : 0)))
    return { flaw: "the matrix's last row is not 0 0 0 1; it must be written row by row" };
  const column = (at: number): Vec3 => [values[at], values[at + 4], values[at + 8]] as Vec3;
  const [x, y, z] = [column(0), column(1), column(2)];
  const isRigid =
    [x, y, z].every((axis) => isNear(Math.hypot(...axis), 1)) &&
    [along(x, y), along(y, z), along(z, x)].every((cosine) => isNear(cosine, 0));
  if (!isRigid) return { flaw: "the matrix is not rigid: it scales or shears" };
  if (along(cross(x, y), z) < 0) return { flaw: "the matrix mirrors; its axes must be right-handed" };
  return placed(column(3), orientationOf(x, y, z));
}

function placed(positionM: Vec3, orientation: Quaternion): Pose | Flaw {
  return positionM.every((value) => Math.abs(value) <= MAX_COORDINATE_M)
    ? { positionM, orientation }
    : { flaw: `the position is over ${MAX_COORDINATE_M} m from the origin` };
}
