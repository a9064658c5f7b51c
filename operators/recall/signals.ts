/** What counts for an event in a search of told text, and how much. scripts/fit-search.ts fits the weights. */

export const STAGES = ["meaning", "contexts", "hour", "recency", "graph", "rerank"] as const;
export type Stage = (typeof STAGES)[number];

export const DEFAULT_STAGES: readonly Stage[] = ["meaning", "contexts", "recency", "rerank"];

/** Each has its weight, in log-odds, and the stage that it belongs to, unless it always counts. */
const WEIGHTS = {
  /** BM25 of the question's words in the event, and in the 3 minutes, 10 minutes and hour around it. */
  words: [0.04],
  near: [0.06, "contexts"],
  around: [0.12, "contexts"],
  hour: [0.02, "hour"],
  /** BM25 of one choice's words in the event. */
  choiceWords: [0.25],
  /** The rarity of the words that come together in one line. */
  line: [0.1],
  /** The log of how well the event's time fits a choice that is a time. */
  timeFit: [2.1],
  recency: [0.4, "recency"],
  meaning: [3.8, "meaning"],
  links: [0.1, "graph"],
  rerank: [0.19, "rerank"],
} as const satisfies Record<string, readonly [weight: number, stage?: Stage]>;

export type Signals = Partial<Record<keyof typeof WEIGHTS, number>>;

export function scoreOf(signals: Signals, stages: readonly Stage[]): number {
  let score = 0;
  for (const [name, value] of Object.entries(signals)) {
    const [weight, stage]: readonly [number, Stage?] = WEIGHTS[name as keyof Signals];
    if (!stage || stages.includes(stage)) score += weight * value;
  }
  return score;
}

export interface Ranked {
  signals: Signals;
  /** The signals as they would be if each choice were the answer. */
  byChoice: Signals[];
  /** With its best choice. */
  score: number;
}

export function ranked<Item extends Omit<Ranked, "score">>(
  item: Item,
  stages: readonly Stage[],
): Item & Ranked {
  const each = item.byChoice.length > 0 ? item.byChoice : [item.signals];
  return { ...item, score: Math.max(...each.map((signals) => scoreOf(signals, stages))) };
}
