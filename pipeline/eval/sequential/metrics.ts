/** The metrics of Sequential-EQA (Cai et al., 2026), with intervals of our own. */
import { mean, range, sum } from "../../../operators/maths.ts";
import type { Interval } from "../intervals.ts";
import { rounded } from "../scoring.ts";
import type { Mode } from "./protocol.ts";
import { seededDraws } from "./seeded.ts";

export interface Trial {
  /** From 1 to 5. */
  score: number;
  pathM: number | null;
  steps: number | null;
  timeS: number | null;
}

export interface Pair extends Record<Mode, Trial> {
  scene: string;
  sequence: string;
  /** From 1. */
  position: number;
}

// biome-ignore format: a table
const FIGURE_NAMES = [
  "sr", "srMem", "ma",
  "binarySr", "binarySrMem", "binaryMa",
  "pl", "plMem", "sa",
  "steps", "stepsMem", "stepAdvantage",
  "timeS", "timeSMem", "timeAdvantage",
] as const;
export type FigureName = (typeof FIGURE_NAMES)[number];
/** Null where there is nothing to divide by. */
export type Figures = Record<FigureName, number | null>;

export interface Metrics extends Figures {
  pairs: number;
  sequences: number;
  /** Null with one sequence. */
  intervals: Record<FigureName, Interval | null>;
  byPosition: (Figures & { position: number; pairs: number })[];
  byScene: (Figures & { scene: string; pairs: number })[];
}

const SUCCESS_SCORE: number = 4;
const RESAMPLES: number = 1000;
const TAIL: number = 0.025;
const DECIMALS: number = 2;

export function metricsOf(pairs: readonly Pair[], seed: number): Metrics {
  const sequences = groupsOf(pairs, ({ sequence }) => sequence).map(([, group]) => group);
  const summary = (group: readonly Pair[]): Figures & { pairs: number } => {
    const figures = figuresOf(group);
    return {
      pairs: group.length,
      ...byFigure((name) => (figures[name] === null ? null : tidy(figures[name]))),
    };
  };
  return {
    sequences: sequences.length,
    ...summary(pairs),
    intervals: bootstrap(sequences, seed),
    byPosition: groupsOf(pairs, (pair) => pair.position).map(([position, group]) => ({
      position,
      ...summary(group),
    })),
    byScene: groupsOf(pairs, (pair) => pair.scene).map(([scene, group]) => ({ scene, ...summary(group) })),
  };
}

function figuresOf(pairs: readonly Pair[]): Figures {
  const success = (worth: (score: number) => number): [number, number, number] => {
    const rate = (mode: Mode): number => 100 * mean(pairs.map((pair) => worth(pair[mode].score)));
    const [wiped, kept] = [rate("episodic"), rate("sequential")];
    return [wiped, kept, kept - wiped];
  };
  // As published, a missing cost drops out of its own mode's sum, and its pair's cost stays in the other.
  const cost = (field: Exclude<keyof Trial, "score">): [number | null, number | null, number | null] => {
    const costs = (mode: Mode): number[] =>
      pairs.map((pair) => pair[mode][field]).filter((value) => value !== null);
    const [wiped, kept] = [costs("episodic"), costs("sequential")];
    const meanOf = (values: readonly number[]): number | null => (values.length > 0 ? mean(values) : null);
    return [meanOf(wiped), meanOf(kept), sum(wiped) > 0 ? 100 * (1 - sum(kept) / sum(wiped)) : null];
  };
  const [sr, srMem, ma] = success((score) => (score - 1) / 4);
  const [binarySr, binarySrMem, binaryMa] = success((score) => Number(score >= SUCCESS_SCORE));
  const [pl, plMem, sa] = cost("pathM");
  const [steps, stepsMem, stepAdvantage] = cost("steps");
  const [timeS, timeSMem, timeAdvantage] = cost("timeS");
  // biome-ignore format: a table
  return {
    sr, srMem, ma,
    binarySr, binarySrMem, binaryMa,
    pl, plMem, sa,
    steps, stepsMem, stepAdvantage,
    timeS, timeSMem, timeAdvantage,
  };
}

/** Percentiles over whole sequences drawn with replacement, each with both of its modes. */
function bootstrap(sequences: readonly Pair[][], seed: number): Metrics["intervals"] {
  if (sequences.length < 2) return byFigure(() => null);
  const draw = seededDraws(seed);
  const resamples = range(0, RESAMPLES).map(() =>
    figuresOf(sequences.flatMap(() => sequences[draw(sequences.length)] as Pair[])),
  );
  return byFigure((name): Interval | null => {
    const values = resamples.flatMap((figures) => figures[name] ?? []).sort((a, b) => a - b);
    const cut = Math.floor(values.length * TAIL);
    return values.length === 0 ? null : [tidy(values[cut] as number), tidy(values.at(-1 - cut) as number)];
  });
}

function byFigure<Value>(valueFor: (name: FigureName) => Value): Record<FigureName, Value> {
  return Object.fromEntries(FIGURE_NAMES.map((name) => [name, valueFor(name)])) as Record<FigureName, Value>;
}

/** Sorted, so that the order of a file's rows changes nothing. */
function groupsOf<Key extends string | number>(
  pairs: readonly Pair[],
  keyOf: (pair: Pair) => Key,
): [Key, Pair[]][] {
  const groups = new Map<Key, Pair[]>();
  for (const pair of pairs) {
    const group = groups.get(keyOf(pair)) ?? [];
    group.push(pair);
    groups.set(keyOf(pair), group);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
}

function tidy(value: number): number {
  // Adding zero turns -0 into 0.
  return rounded(value, DECIMALS) + 0;
}
