/** Intrinsics as plain JSON, or as ROS's CameraInfo. */
import { z } from "zod";
import { parseOrRefuse } from "../config/faults.ts";
import { type Intrinsics, intrinsicsOf, lensOf } from "./intrinsics.ts";
import { jsonObjectOf } from "./message-parts.ts";

const size = z.object({ width: z.int().positive(), height: z.int().positive() });
const plainSchema = size.extend({ fx: z.number(), fy: z.number(), cx: z.number(), cy: z.number() });
const rosSchema = size.extend({
  k: z.array(z.number()).length(9),
  p: z.array(z.number()).length(12).optional(),
});

export function parseIntrinsicsMessage(payload: Buffer): Intrinsics {
  const json = jsonObjectOf(payload);
  const intrinsics = { ...intrinsicsOf(valuesOf(json)), size: parseOrRefuse(size, json) };
  // Refuses a principal point outside the image now, rather than at every frame.
  lensOf(intrinsics, intrinsics.size);
  return intrinsics;
}

function valuesOf(json: Record<string, unknown>): number[] {
  if ("k" in json || "K" in json) {
    const { k, p } = parseOrRefuse(rosSchema, { k: json.K, p: json.P, ...json });
    // P describes the rectified image, and K the raw one.
    return p?.[0] ? p : k;
  }
  const { fx, fy, cx, cy } = parseOrRefuse(plainSchema, json);
  return [fx, fy, cx, cy];
}
