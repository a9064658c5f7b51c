/** Decides "not seen" for told text. A search always has a best match. */
import { sigmoid } from "../maths.ts";
import { hasFunctionWord, stemSetOf, stemsOf } from "./keywords.ts";
import { excerptOf, type ToldSearch } from "./search-told.ts";
import { rarityOf, termsIn } from "./terms.ts";
import type { Plan } from "./understand.ts";

/** Each is the best among the first few events. */
export interface PresenceSignals {
  rerank: number;
  /** The share of the question's words, by rarity. */
  words: number;
  /** 1 if the thing that the question takes for granted is named, or if it takes none. */
  subject: number;
  /** The share of the question's words that come with a choice's, or at a choice's time. */
  choice: number;
}

/** A logistic fit; docs/accuracy.md has the method. */
const ODDS: Readonly<Record<keyof PresenceSignals | "base", number>> = {
  base: 1.2,
  rerank: 0.5,
  words: 1.3,
  subject: 1.9,
  choice: 8,
};
export const MIN_TOLD_PRESENCE: number = 0.5;
const KEYWORD_PRESENCE: number = 0.6;
const JUDGED_HITS: number = 5;

export function presenceSignals(
  { hits, terms }: ToldSearch,
  { parsed, choices, choiceSpans }: Plan,
): PresenceSignals {
  // Choices can stand in for a subject. Without them, the last word of the topic does.
  const head = stemsOf(parsed.subject ?? (choices ? "" : parsed.topic)).at(-1);
  const each = hits.slice(0, JUDGED_HITS).map((hit): PresenceSignals => {
    const found = termsIn(terms, stemSetOf(excerptOf(hit)));
    const words = terms.length === 0 ? 1 : rarityOf(found) / rarityOf(terms);
    const subject = Number(!head || terms.length === 0 || found.some(({ stems }) => stems.includes(head)));
    const hasChoice = hit.byChoice.some(({ choiceWords }) => choiceWords) || (choiceSpans && subject);
    return { rerank: hit.signals.rerank ?? 0, words, subject, choice: hasChoice ? words : 0 };
  });
  const best = (name: keyof PresenceSignals): number => Math.max(...each.map((signals) => signals[name]));
  return { rerank: best("rerank"), words: best("words"), subject: best("subject"), choice: best("choice") };
}

/** The probability that the best events are about the question. */
export function presenceOf(signals: PresenceSignals, { question }: Plan): number {
  const { rerank, words, subject, choice } = signals;
  const fitted = sigmoid(
    ODDS.base + ODDS.rerank * rerank + ODDS.words * words + ODDS.subject * subject + ODDS.choice * choice,
  );
  // The fit is for English sentences. In bare keywords or another language, any word that matches counts.
  return !hasFunctionWord(question) && words > 0 ? Math.max(fitted, KEYWORD_PRESENCE) : fitted;
}
