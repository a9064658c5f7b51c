import { stemmer } from "stemmer";

/** English words that carry grammar and not content. */
const FUNCTION_WORDS: ReadonlySet<string> = new Set(
  `a an the this that these those some any each all both no not other another such
  i me my mine myself we us our you your he him his she her it its they them their there here
  what which who whom whose when where why how
  am is are was were be been being do does did done have has had having
  can could will would shall should may might must
  and or but if so than then as while because
  of to in on at by for with from into onto out off up down over under about before after near
  just very also too only still ever now s t d ll ve m re`.split(/\s+/),
);

/** Keeps a word within LMDB's limit on a key. */
const MAX_WORD_CHARS: number = 40;

/** Scripts that put no space between words. */
const UNSPACED_RUN: RegExp = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]+/gu;

/** Overlapping pairs stand in for words, and unlike a dictionary they never change. */
function characterPairs(run: string): string {
  const characters = [...run];
  const pairs = characters.slice(1).map((character, place) => characters[place] + character);
  return ` ${pairs.join(" ") || run} `;
}

export function contentWordsOf(text: string): string[] {
  const spaced = text.normalize("NFKC").toLowerCase().replace(UNSPACED_RUN, characterPairs);
  const words = spaced.match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];
  return words.filter((word) => !FUNCTION_WORDS.has(word) && word.length <= MAX_WORD_CHARS);
}

export function hasFunctionWord(text: string): boolean {
  return (text.toLowerCase().match(/\p{L}{3,}/gu) ?? []).some((word) => FUNCTION_WORDS.has(word));
}

/** Porter stems, with repeats. The store's text index is made of these, so a change needs a migration. */
export function stemsOf(text: string): string[] {
  return contentWordsOf(text).map(stemmer);
}

export function stemSetOf(text: string): Set<string> {
  return new Set(stemsOf(text));
}

export function keywordsOf(text: string): string[] {
  return [...stemSetOf(text)];
}
