/**
 * Usage: node dist/scripts/fit-search.js STORE QUESTIONS.json, with a store of EgoLife's captions.
 * Fits the weights in operators/recall/signals.ts, and prints the recall on questions that each fit did not see.
 */
import { mean, range, softmax, sum } from "../operators/maths.ts";
import { RERANKED_EVENTS, searchTold } from "../operators/recall/search-told.ts";
import type { Signals } from "../operators/recall/signals.ts";
import { understand } from "../operators/recall/understand.ts";
import { loadConfig } from "../pipeline/config/load.ts";
import { recallOf } from "../pipeline/eval/egolife/ask.ts";
import { readEgoLifeQuestions } from "../pipeline/eval/egolife/question-file.ts";
import { createLog } from "../pipeline/log.ts";
import { Runtime } from "../pipeline/runtime.ts";

/** One event, with one choice taken as the answer. */
interface Row {
  hit: number;
  values: number[];
  isEvidence: boolean;
  isRight: boolean;
}

const NAMES: readonly (keyof Signals)[] = [
  "words",
  "near",
  "around",
  "choiceWords",
  "line",
  "timeFit",
  "recency",
  "meaning",
  "rerank",
];
const FOLDS: number = 5;
const STEPS: number = 150;
const STEP_SIZE: number = 0.3;
const DECAY: number = 0.02;

function scoresOf(rows: readonly Row[], weights: readonly number[]): number[] {
  return rows.map(({ values }) => sum(values.map((value, at) => value * (weights[at] as number))));
}

/** Raises the softmax share of the rows with the right event and choice, in steps scaled to each signal's spread. */
function fitWeights(all: readonly Row[][]): number[] {
  const lists = all.filter((rows) => rows.some((row) => row.isEvidence && row.isRight));
  const variances = NAMES.map((_, at) =>
    mean(
      lists.flatMap((rows) =>
        rows.map(
          ({ values }) => ((values[at] as number) - mean(rows.map((row) => row.values[at] as number))) ** 2,
        ),
      ),
    ),
  );
  let weights = NAMES.map(() => 0);
  for (const _ of range(0, STEPS)) {
    const pulls = lists.flatMap((rows) => {
      const shares = softmax(scoresOf(rows, weights));
      const wanted = shares.map((share, at) => (rows[at]?.isEvidence && rows[at].isRight ? share : 0));
      return rows.map(({ values }, at) => ({
        values,
        pull: (wanted[at] as number) / sum(wanted) - (shares[at] as number),
      }));
    });
    weights = weights.map((weight, at) => {
      const slope = sum(pulls.map(({ values, pull }) => pull * (values[at] as number))) / lists.length;
      return weight + STEP_SIZE * (slope / (variances[at] as number) - DECAY * weight);
    });
  }
  return weights;
}

function rankIn(rows: readonly Row[], weights: readonly number[]): number | null {
  const scores = scoresOf(rows, weights);
  const bestFirst = rows
    .map((row, at) => ({ ...row, score: scores[at] as number }))
    .sort((a, b) => b.score - a.score);
  const hit = bestFirst.find((row) => row.isEvidence)?.hit;
  return hit === undefined ? null : [...new Set(bestFirst.map((row) => row.hit))].indexOf(hit) + 1;
}

const [store, questionsPath] = process.argv.slice(2);
if (!store || !questionsPath) throw new Error("expected a store and a file of EgoLife's questions");
const config = loadConfig(undefined, [{ key: "store", flag: "STORE", text: store }], process.env);
await using runtime = await Runtime.open(config, createLog(config.logLevel, false), "read");
const lists: Row[][] = [];
for (const { question, choices, answer, askedAtMs, evidence } of readEgoLifeQuestions(questionsPath)) {
  const plan = understand({ question, choices, untilMs: askedAtMs, nowMs: askedAtMs, memory: "events" });
  const { hits } = await searchTold({ ...runtime, stages: config.events.stages }, plan);
  lists.push(
    hits.slice(0, RERANKED_EVENTS).flatMap(({ event, byChoice }, hit) =>
      byChoice.map((signals, choice) => ({
        hit,
        values: NAMES.map((name) => signals[name] ?? 0),
        isEvidence: evidence.some(({ startMs }) => event.startMs <= startMs && startMs < event.endMs),
        isRight: choices[choice] === choices[answer],
      })),
    ),
  );
}
const ranks = range(0, FOLDS).flatMap((fold) => {
  const weights = fitWeights(lists.filter((_, at) => at % FOLDS !== fold));
  return lists.filter((_, at) => at % FOLDS === fold).map((rows) => rankIn(rows, weights));
});
console.log({
  heldOut: recallOf(ranks),
  weights: Object.fromEntries(fitWeights(lists).map((weight, at) => [NAMES[at], weight.toFixed(2)])),
});
