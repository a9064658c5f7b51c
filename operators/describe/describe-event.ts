/**
 * An adaptation of Lando et al.'s textual memory to a small model: first person, guided by the kinds
 * of question that may come, and blind to the previous description, whose errors would spread.
 */
import type { Description, KeyframeRef, MemoryEvent } from "../memory.ts";
import type { LargeModels, PromptPicture } from "../models.ts";
import { keywordsOf } from "../recall/keywords.ts";
import { type PictureSource, pictureOf } from "./pictures.ts";

export interface Effort {
  pictures: number;
  sentences: number;
  maxTokens: number;
}

export const FULL_EFFORT: Effort = { pictures: 2, sentences: 2, maxTokens: 48 };
export const HURRIED_EFFORT: Effort = { pictures: 1, sentences: 1, maxTokens: 28 };

/** Ego4D's question templates, cut down to what a small model can follow. */
export const DESCRIBE_INSTRUCTION: string =
  "This is what I see. Where am I? What objects are there, in what colours, and where? Who is doing what? Answer briefly.";
export const DESCRIPTION_START: string = "I see";

export async function describeEvent(
  source: PictureSource & { models: LargeModels },
  event: MemoryEvent,
  effort: Effort,
): Promise<Description> {
  const pictures: PromptPicture[] = [];
  for (const { id } of spreadOver(event.keyframes, effort.pictures)) {
    pictures.push(await pictureOf(source, id, "deliberate"));
  }
  const reply = await source.models.generate(
    { parts: [...pictures, DESCRIBE_INSTRUCTION], replyStart: DESCRIPTION_START },
    { lane: "deliberate", maxTokens: effort.maxTokens, maxSentences: effort.sentences },
  );
  const text = withoutLooseEnd(`${DESCRIPTION_START}${reply.text}`);
  return { text, words: keywordsOf(text), vector: await source.models.embedText(text, "deliberate") };
}

/** The middle keyframe of each of `count` equal parts. */
function spreadOver(keyframes: readonly KeyframeRef[], count: number): KeyframeRef[] {
  const parts = Math.min(count, keyframes.length);
  return Array.from(
    { length: parts },
    (_, part) => keyframes[Math.floor(((part + 0.5) * keyframes.length) / parts)] as KeyframeRef,
  );
}

/** A reply that ran out of tokens is cut back to its last whole clause. */
export function withoutLooseEnd(reply: string): string {
  const text = reply.replace(/\s+/g, " ").trim();
  if (/[.!?]$/.test(text)) return text;
  const lastBreak = Math.max(text.lastIndexOf(". "), text.lastIndexOf(", "));
  return `${lastBreak > 0 ? text.slice(0, lastBreak) : text.replace(/[,;:]$/, "")}.`;
}
