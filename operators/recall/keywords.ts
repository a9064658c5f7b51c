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

export function contentWordsOf(text: string): string[] {
  const words =
    text
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.filter((word) => !FUNCTION_WORDS.has(word) && word.length <= MAX_WORD_CHARS);
}

/** Distinct Porter stems. The store's word index is made of these, so a change needs a migration. */
export function keywordsOf(text: string): string[] {
  return [...new Set(contentWordsOf(text).map(stemmer))];
}
