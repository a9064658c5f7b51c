/** The words of a query, as the text index knows them. */
import nlp from "compromise/two";
import { stemmer } from "stemmer";
import { sum } from "../maths.ts";
import type { TextIndex } from "../memory.ts";
import { contentWordsOf } from "./keywords.ts";

export interface Term {
  /** Of the word and its irregular forms, such as "buy" and "bought". */
  stems: string[];
  /** For each event of the index. */
  counts: Uint16Array;
  /** BM25's inverse document frequency (Robertson and Spärck Jones). */
  rarity: number;
  isFound: boolean;
}

interface Verbs {
  toInfinitive(word: string, model: object, tense: string): string;
  conjugate(infinitive: string, model: object): Record<string, string>;
}

/** A young memory is counted as if it held this many other events, or every word would seem common. */
const PRIOR_EVENTS: number = 1000;
const SATURATION: number = 1.2;

const MODEL = nlp.model() as { one: { lexicon: Record<string, string | string[] | undefined> } };
const VERBS: Verbs = (nlp.methods() as { two: { transform: { verb: Verbs } } }).two.transform.verb;

function formsOf(word: string): string[] {
  const tag = Object.hasOwn(MODEL.one.lexicon, word) ? MODEL.one.lexicon[word] : undefined;
  const infinitive = VERBS.toInfinitive(word, MODEL, tag === "Participle" ? tag : "PastTense");
  if (!/^[a-z]+$/.test(word) || !/^[a-z]+$/.test(infinitive)) return [word];
  const { PastTense = word, Participle = word } = VERBS.conjugate(infinitive, MODEL);
  const isOwnForm =
    [infinitive, PastTense, Participle].includes(word) || stemmer(infinitive) === stemmer(word);
  return isOwnForm ? [word, infinitive, PastTense, Participle] : [word];
}

export function termOf(index: TextIndex, stems: string[]): Term {
  const [counts, ...others] = stems.map((stem) => index.countsOf(stem)) as [Uint16Array, ...Uint16Array[]];
  let events = 0;
  for (let place = 0; place < counts.length; place++) {
    for (const other of others) counts[place] = (counts[place] as number) + (other[place] as number);
    if (counts[place]) events++;
  }
  const rarity = Math.log(1 + (counts.length + PRIOR_EVENTS - events + 0.5) / (events + 0.5));
  return { stems, counts, rarity, isFound: events > 0 };
}

/** The first `limit` distinct words that none of `taken` stands for. */
export function termsOf(index: TextIndex, text: string, limit: number, taken: readonly Term[] = []): Term[] {
  const terms: Term[] = [];
  for (const word of contentWordsOf(text)) {
    if ([...taken, ...terms].some(({ stems }) => stems.includes(stemmer(word)))) continue;
    if (terms.push(termOf(index, [...new Set(formsOf(word).map(stemmer))])) === limit) break;
  }
  return terms;
}

/** BM25's score of one event for one term. Length is left out: events are all about as long. */
export function termScore({ counts, rarity }: Term, place: number): number {
  const count = counts[place] as number;
  return (rarity * count * (SATURATION + 1)) / (count + SATURATION);
}

export function rarityOf(terms: readonly Term[]): number {
  return sum(terms.map(({ rarity }) => rarity));
}

export function termsIn(terms: readonly Term[], stems: ReadonlySet<string>): Term[] {
  return terms.filter((term) => term.stems.some((stem) => stems.has(stem)));
}
