import { z } from "zod";
import { CAMERA_AXES, isFlaw, poseOfQuaternion } from "../../operators/locate/conventions.ts";
import { UP_AXES } from "../../operators/locate/geometry.ts";

const MAX_FRAME_CHARS: number = 64;
const FRAME_ERROR: string = `expected a name of 1 to ${MAX_FRAME_CHARS} characters, without control characters`;
const INTRINSICS_ERROR: string = "expected [fx, fy, cx, cy] or [fx, fy, cx, cy, width, height], in pixels";
const MOUNT_ERROR: string =
  "expected [x, y, z, qx, qy, qz, qw], in metres and with a quaternion of length 1, or one for each camera by name";

export const frameNameSchema: z.ZodString = z
  .string(FRAME_ERROR)
  .regex(new RegExp(`^[^\\p{Cc}\\p{Cs}]{1,${MAX_FRAME_CHARS}}$`, "u"), FRAME_ERROR);

const mount = z.array(z.number()).refine((values) => !isFlaw(poseOfQuaternion(values)), MOUNT_ERROR);

/** What is left unset takes the usual value for the folder's layout or the message's kind. */
export const poseSchema = z
  .strictObject({
    frame: frameNameSchema.default("map"),
    axes: z.enum(CAMERA_AXES).optional(),
    up: z.enum(UP_AXES).optional(),
    inverted: z.boolean().default(false),
    depthScale: z.number().min(1).max(1_000_000).optional(),
    intrinsics: z
      .array(z.number(INTRINSICS_ERROR).positive(INTRINSICS_ERROR), INTRINSICS_ERROR)
      .refine(({ length }) => length === 4 || length === 6, INTRINSICS_ERROR)
      .optional(),
    fps: z.number().min(0.01).max(1000).optional(),
    mount: z.union([mount, z.record(z.string().regex(/^cam\d+$/), mount)], MOUNT_ERROR).optional(),
    cameraDelayMs: z.number().min(-2000).max(2000).default(0),
  })
  .prefault({});

export type PoseSettings = z.output<typeof poseSchema>;
