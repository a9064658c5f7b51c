import type { MemoryReader, MemoryWriter } from "../memory.ts";
import type { Lane, PromptPicture, VisionLanguageModel } from "../models.ts";

export interface PictureSource {
  memory: Pick<MemoryReader, "visualTokens" | "keyframeImage">;
  /** Absent if the store is open only for reading. */
  writer?: MemoryWriter | undefined;
  models: VisionLanguageModel;
}

/** A keyframe's visual tokens. The vision tower runs only if the store does not have them. */
export async function pictureOf(
  { memory, writer, models }: PictureSource,
  id: string,
  lane: Lane,
): Promise<PromptPicture> {
  const stored = memory.visualTokens(id);
  if (stored) return { id, tokens: stored };
  const tokens = await models.see(await memory.keyframeImage(id), lane);
  await writer?.saveVisualTokens(id, tokens);
  return { id, tokens };
}
