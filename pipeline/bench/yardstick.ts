import type { RgbImage } from "../../native/index.ts";
import { describeKeyframes, FULL_EFFORT } from "../../operators/describe/describe-event.ts";
import type { VisionLanguageModel } from "../../operators/models.ts";

/** What a question's time is set against: one keyframe from pixels to description. A new `id` keeps the model from reusing its work. */
export async function describingMs(
  models: VisionLanguageModel,
  id: string,
  keyframeImage: () => Promise<RgbImage>,
): Promise<number> {
  const memory = { visualTokens: (): undefined => undefined, keyframeImage };
  const beganAtMs = performance.now();
  await describeKeyframes({ memory, models }, [{ id, timeMs: 0 }], FULL_EFFORT);
  return performance.now() - beganAtMs;
}
