/** The first stage of a search of told text. It reads only the index: words, meaning, neighbours in time, and the graph. */
import { nodeTermsOf } from "../consolidate/graph-keys.ts";
import { indexOfMax, range, sum } from "../maths.ts";
import type { MemoryReader, TextIndex } from "../memory.ts";
import { type Ranked, ranked, type Signals, type Stage } from "./signals.ts";
import { rarityOf, type Term, termOf, termScore } from "./terms.ts";
import { logFitTo, type Plan } from "./understand.ts";

export interface Query {
  plan: Plan;
  index: TextIndex;
  terms: Term[];
  /** For each choice, the words that the question does not have. Empty if the choices are times. */
  choiceTerms: Term[][];
  meaning: Float32Array | undefined;
  stages: readonly Stage[];
}

export interface Candidate extends Ranked {
  place: number;
}

/** How many events each way of looking puts forward. */
const KEPT = { byWords: 128, byMeaning: 48, byGraph: 24 } as const;
const SEEDS: number = 4;
const MAX_NODES: number = 24;
const NEIGHBOUR_MS: number = 45_000;
/** Half of each context's width. The window is centred on the event, so that no boundary parts it from its context. */
const REACH_MS = { near: 90_000, around: 300_000, hour: 1_800_000 } as const;
/** Bounds a window in a memory with many cameras. */
const MAX_REACH_EVENTS: number = 256;
/** Within this, one moment is about as recent as another. */
const RECENT_MS: number = 600_000;

/** Being recent is no evidence by itself, so an event with none of the words counts as at least a day old. */
const UNMATCHED_RECENCY: number = -5;

/** Best first. */
export async function candidatesFor(memory: MemoryReader, query: Query): Promise<Candidate[]> {
  const { plan, index, meaning, stages } = query;
  const { startsMs } = index;
  // An event that began a little before the span may have lines in it.
  const allows = (place: number): boolean => (startsMs[place] as number) + NEIGHBOUR_MS >= plan.fromMs;
  const byWords = bestPlaces(wordScores(query, allows), KEPT.byWords, plan.intent.order === "first");
  const seeds = byWords.slice(0, SEEDS);
  const linked = stages.includes("graph") ? linkScores(memory, index, seeds, plan.toMs) : undefined;
  const pool = new Set([
    ...byWords,
    ...(meaning ? await index.nearest(meaning, KEPT.byMeaning, allows) : []),
    ...(stages.includes("contexts")
      ? seeds.flatMap((seed) => range(...windowAt(startsMs, seed, NEIGHBOUR_MS)))
      : []),
    ...(linked ? bestPlaces(linked, KEPT.byGraph, false) : []),
  ]);
  return [...pool]
    .filter(allows)
    .map((place) => candidateAt(query, place, Math.max(linked?.[place] ?? 0, 0)))
    .sort((a, b) => b.score - a.score || b.place - a.place);
}

function wordsAt(terms: readonly Term[], place: number): number {
  let total = 0;
  for (const term of terms) if (term.counts[place]) total += termScore(term, place);
  return total;
}

function recencyOf({ intent, nearMs, isAnchored }: Plan, startMs: number): number {
  if (intent.order === "first") return 0;
  return -Math.log1p(Math.abs(nearMs - startMs) / (isAnchored ? NEIGHBOUR_MS : RECENT_MS));
}

/** Events with none of the words are left out, unless no event has any. */
function wordScores(
  { plan, index, terms, choiceTerms, stages }: Query,
  allows: (place: number) => boolean,
): Float64Array {
  const needsWords = terms.some((term) => term.isFound);
  const recencyWeight = Number(stages.includes("recency"));
  return index.startsMs.map((startMs, place) => {
    let words = 0;
    for (const own of choiceTerms) words = Math.max(words, wordsAt(own, place));
    words += wordsAt(terms, place);
    const isWanted = (words > 0 || !needsWords) && allows(place);
    return isWanted ? words + recencyWeight * recencyOf(plan, startMs) : Number.NEGATIVE_INFINITY;
  });
}

function candidateAt(
  { plan, index, terms, choiceTerms, meaning, stages }: Query,
  place: number,
  links: number,
): Candidate {
  const within = (reachMs: number): number => {
    const [from, to] = windowAt(index.startsMs, place, reachMs);
    return sum(terms.map((term) => termScore(term, from + indexOfMax(term.counts.subarray(from, to)))));
  };
  const startMs = index.startsMs[place] as number;
  const isUnmatched =
    terms.some((term) => term.isFound) && wordsAt([...terms, ...choiceTerms.flat()], place) === 0;
  const signals: Signals = {
    words: wordsAt(terms, place),
    near: within(REACH_MS.near),
    around: within(REACH_MS.around),
    hour: stages.includes("hour") ? within(REACH_MS.hour) : 0,
    recency: Math.min(recencyOf(plan, startMs), isUnmatched ? UNMATCHED_RECENCY : 0),
    meaning: meaning ? index.similarity(meaning, place) : 0,
    links,
  };
  const byChoice =
    plan.choiceSpans?.map((span): Signals => ({ ...signals, timeFit: logFitTo(span, startMs) })) ??
    choiceTerms.map(
      (own): Signals => ({
        ...signals,
        choiceWords: wordsAt(own, place),
      }),
    );
  return ranked({ place, signals, byChoice }, stages);
}

/** Best first, without those at minus infinity. Of equals, the later comes first unless `earlierFirst`. */
function bestPlaces(scores: Float64Array, limit: number, earlierFirst: boolean): number[] {
  const least = scores.toSorted().at(-limit) ?? Number.NEGATIVE_INFINITY;
  const places: number[] = [];
  for (let place = 0; place < scores.length; place++) {
    if ((scores[place] as number) >= least && scores[place] !== Number.NEGATIVE_INFINITY) places.push(place);
  }
  return places
    .sort((a, b) => (scores[b] as number) - (scores[a] as number) || (earlierFirst ? a - b : b - a))
    .slice(0, limit);
}

function windowAt(startsMs: Float64Array, place: number, reachMs: number): [from: number, to: number] {
  const reaches = (other: number): boolean =>
    Math.abs(other - place) <= MAX_REACH_EVENTS &&
    Math.abs((startsMs[other] ?? Number.NaN) - (startsMs[place] as number)) <= reachMs;
  let [from, to] = [place, place + 1];
  while (reaches(from - 1)) from--;
  while (reaches(to)) to++;
  return [from, to];
}

/** How closely the episodic graph ties each event to the best matches: by the rare nodes that they share. */
function linkScores(
  memory: MemoryReader,
  index: TextIndex,
  seeds: readonly number[],
  untilMs: number,
): Float64Array {
  const passages = seeds.flatMap((seed) => memory.event(index.eventId(seed), untilMs)?.passages ?? []);
  const nodes = [...new Set(passages.flatMap(nodeTermsOf))]
    .slice(0, MAX_NODES)
    .map((node) => termOf(index, [node]));
  return Float64Array.from(index.startsMs, (_, place) => {
    const shared = seeds.includes(place) ? 0 : rarityOf(nodes.filter(({ counts }) => counts[place]));
    return shared > 0 ? Math.log1p(shared) : Number.NEGATIVE_INFINITY;
  });
}
