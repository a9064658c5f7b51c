import { indexOfMax } from "../maths.ts";
import type { LanguageModel, Prompt } from "../models.ts";
import { keywordsOf } from "./keywords.ts";
import type { Reading } from "./verdict.ts";

const MAX_ANSWER_TOKENS: number = 32;
/** Generation stops this long before the deadline, so that its words still arrive. */
const REPLY_MARGIN_MS: number = 100;
const UNCHECKED_CONFIDENCE: number = 0.1;
const MAX_QUOTED_CHARS: number = 500;

/** Undefined if the model says nothing. */
export async function writeBriefly(
  model: LanguageModel,
  prompt: Prompt,
  leftMs: () => number,
): Promise<{ reading: Reading; partial: boolean } | undefined> {
  const reply = await model.generate(prompt, {
    lane: "question",
    maxTokens: MAX_ANSWER_TOKENS,
    maxSentences: 1,
    withinMs: leftMs() - REPLY_MARGIN_MS,
  });
  if (reply.text.trim() === "") return undefined;
  const answer = ((prompt.replyStart ?? "") + reply.text).trim();
  return { reading: { answer, choice: null, confidence: reply.certainty }, partial: reply.outOfTime };
}

/** A memory's own words, or the choice that shares most of them, if any does. */
export function quoting(text: string, choices: readonly string[] = []): Reading {
  const words = keywordsOf(text);
  const shared = choices.map((choice) => keywordsOf(choice).filter((word) => words.includes(word)).length);
  const choice = shared.some(Boolean) ? indexOfMax(shared) : null;
  const answer = choices[choice ?? -1] ?? (text.slice(0, MAX_QUOTED_CHARS) || "See the keyframe.");
  return { answer, choice, confidence: UNCHECKED_CONFIDENCE };
}
