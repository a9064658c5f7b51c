/** A pose as plain JSON, or as ROS's PoseStamped, PoseWithCovarianceStamped or Odometry. */

import { z } from "zod";
import {
  type CameraAxes,
  type Flaw,
  isFlaw,
  poseOfMatrix,
  poseOfQuaternion,
} from "../../operators/locate/conventions.ts";
import type { Pose } from "../../operators/locate/geometry.ts";
import { onlyKeys, parseOrRefuse } from "../config/faults.ts";
import { frameNameSchema } from "../config/pose-schema.ts";
import { InputError } from "../errors.ts";
import { isRecord } from "../is-record.ts";
import { jsonObjectOf, stampSchema } from "./message-parts.ts";

export interface PoseMessage {
  stampUs: number | undefined;
  given: Pose;
  frame: string | undefined;
  /** The usual ones for this kind of message. */
  axes: CameraAxes;
}

const number = z.number();
const position = z.union(
  [
    z.array(number).length(3),
    z.object({ x: number, y: number, z: number }).transform(({ x, y, z }) => [x, y, z]),
  ],
  "expected three finite numbers: x, y, z",
);
const orientation = z.union(
  [
    z.array(number).length(4),
    z.object({ x: number, y: number, z: number, w: number }).transform(({ x, y, z, w }) => [x, y, z, w]),
  ],
  "expected a quaternion of four finite numbers: x, y, z, w",
);

// Strict, since a misspelt stamp would silently become the arrival time.
const plainSchema = onlyKeys({
  stamp: stampSchema.optional(),
  frame: frameNameSchema.optional(),
  position: position.optional(),
  orientation: orientation.optional(),
  matrix: z
    .union(
      [z.array(number), z.array(z.array(number).length(4)).transform((rows) => rows.flat())],
      "expected a 4×4 matrix of finite numbers, row by row",
    )
    .optional(),
});

const rosSchema = z.object({
  header: z.object({
    stamp: stampSchema,
    frame_id: z.union([z.literal(""), frameNameSchema]).default(""),
  }),
  child_frame_id: z.string().default(""),
  pose: z.preprocess(
    (pose) => (isRecord(pose) && "pose" in pose ? pose.pose : pose),
    z.object({ position, orientation }),
  ),
});

export function parsePoseMessage(payload: Buffer): PoseMessage {
  const json = jsonObjectOf(payload);
  return "header" in json ? rosPose(json) : plainPose(json);
}

function rosPose(json: object): PoseMessage {
  const { header, child_frame_id: child, pose } = parseOrRefuse(rosSchema, json);
  return {
    // Zero is the stamp of a header that was never filled in.
    stampUs: header.stamp || undefined,
    given: accepted(poseOfQuaternion([...pose.position, ...pose.orientation])),
    frame: header.frame_id.replace(/^\//, "") || undefined,
    axes: child.includes("_optical") ? "optical" : "body",
  };
}

function plainPose(json: object): PoseMessage {
  const { stamp, frame, position, orientation, matrix } = parseOrRefuse(plainSchema, json);
  const message = { stampUs: stamp, frame, axes: "optical" } as const;
  if (matrix && !position && !orientation) return { ...message, given: accepted(poseOfMatrix(matrix)) };
  if (!matrix && position && orientation)
    return { ...message, given: accepted(poseOfQuaternion([...position, ...orientation])) };
  throw new InputError("expected either position and orientation, or matrix");
}

function accepted(pose: Pose | Flaw): Pose {
  if (isFlaw(pose)) throw new InputError(pose.flaw);
  return pose;
}
