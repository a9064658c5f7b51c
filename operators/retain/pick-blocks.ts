/** An adaptation of ReKV's retrieval (Di et al., 2025): a question sees the best blocks of frames that fit. */
import { dot, sum, toUnitLength } from "../maths.ts";
import type { Retrieval } from "./policy.ts";
import type { ShelvedFrame } from "./stream-storage.ts";

export type BlockScore = (block: readonly ShelvedFrame[]) => number;

export function scoreByKeys(questionKey: Float32Array): BlockScore {
  return (block: readonly ShelvedFrame[]): number => {
    const total = questionKey.map((_, index) => sum(block.map(({ keySum }) => keySum[index] as number)));
    return dot(questionKey, toUnitLength(total));
  };
}

export function scoreByPictures(query: Float32Array): BlockScore {
  return (block: readonly ShelvedFrame[]): number =>
    Math.max(...block.flatMap(({ looks }) => looks.map((look) => dot(query, look))));
}

/** `frames` come oldest first. A block that would overshoot is skipped. Of equals, the newer wins. */
export function pickBlocks(
  frames: readonly ShelvedFrame[],
  { blockFrames, margin }: Pick<Retrieval, "blockFrames" | "margin">,
  maxTokens: number,
  scoreOf: BlockScore,
): ShelvedFrame[] {
  const blocks: { frames: ShelvedFrame[]; score: number }[] = [];
  for (let start = 0; start < frames.length; start += blockFrames) {
    const block = frames.slice(start, start + blockFrames);
    blocks.push({ frames: block, score: scoreOf(block) });
  }
  const picked: ShelvedFrame[] = [];
  let leftTokens = maxTokens;
  blocks.reverse().sort((a, b) => b.score - a.score);
  for (const block of blocks) {
    if (margin !== null && block.score < (blocks[0]?.score ?? 0) - margin) break;
    const tokens = sum(block.frames.map((frame) => frame.tokens));
    if (tokens > leftTokens) continue;
    picked.push(...block.frames);
    leftTokens -= tokens;
  }
  return picked;
}
