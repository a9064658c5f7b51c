import { defer, map, type Observable, type OperatorFunction } from "rxjs";
import { changedShare, type LumaImage, resizeRgb, toLuma } from "../../native/index.ts";
import type { GatedFrame, SampledFrame } from "../frame.ts";

/** Shrinking this far averages sensor noise away, and still shows a cup across a room. */
const THUMBNAIL_PX: number = 64;
const NOISE_LEVELS: number = 16;

/** Compares with the last frame that passed, not the last one seen, so that a slow change adds up. */
export function gateOnChange(minChangedShare: number): OperatorFunction<SampledFrame, GatedFrame> {
  return (frames: Observable<SampledFrame>): Observable<GatedFrame> =>
    defer(() => {
      let passed: LumaImage | undefined;
      return frames.pipe(
        map((frame) => {
          const thumbnail = toLuma(resizeRgb(frame.image, THUMBNAIL_PX, THUMBNAIL_PX));
          const changed = !passed || changedShare(passed, thumbnail, NOISE_LEVELS) >= minChangedShare;
          if (changed) passed = thumbnail;
          return { ...frame, changed };
        }),
      );
    });
}
