import type { Frame } from "../../operators/frame.ts";
import type { PoseSource } from "../../operators/locate/viewpoint.ts";
import { messageOf } from "../errors.ts";
import { Tally } from "../poses/tally.ts";
import type { Walk, WalkFrame } from "../poses/walk.ts";
import type { CameraContext } from "./camera.ts";

/** Stamps jitter, and must not put two frames of a steady rate in one slot. */
const ROUNDING_US: number = 1000;
const LONE_FRAME_US: number = 500_000;

export function posesOfWalk({ frames }: Walk): PoseSource {
  const byTime = new Map(frames.map((frame) => [frame.timeUs, frame]));
  return {
    poseAt: (timeUs) => byTime.get(timeUs)?.pose,
    viewpointAt: async (timeUs) => byTime.get(timeUs)?.viewpoint(),
  };
}

/** Thinned before any is decoded, and without those that cannot be. Returns the walk's duration in µs. */
export async function* framesOfWalk(
  walk: Walk,
  { settings, stop, onWarning }: CameraContext,
): AsyncGenerator<Frame, { durationUs: number }> {
  const slotOf = ({ timeUs }: WalkFrame): number =>
    Math.floor(((timeUs + ROUNDING_US) * settings.maxFps) / 1e6);
  const unread = new Tally();
  let lastSlot = -1;
  for (const frame of walk.frames) {
    stop.throwIfAborted();
    if (slotOf(frame) <= lastSlot) continue;
    const image = await frame.image(settings.maxEdgePx).catch((error: unknown) => {
      unread.add(frame.name, messageOf(error));
    });
    if (!image) continue;
    lastSlot = slotOf(frame);
    yield { image, timeUs: frame.timeUs };
  }
  for (const warning of unread.summary((count) => `${walk.name}: images left out: ${count}`))
    onWarning(warning);
  const [before, last] = [walk.frames.at(-2), walk.frames.at(-1) as WalkFrame];
  return { durationUs: last.timeUs + (before ? last.timeUs - before.timeUs : LONE_FRAME_US) };
}
