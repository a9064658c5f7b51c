/** One pass over a stream, stopping at each question's time. */
import { indexOfMax, sum } from "../../../operators/maths.ts";
import type { StreamFrame } from "../../../operators/retain/stream-frame.ts";
import { digestOf } from "../digest.ts";
import { rounded } from "../scoring.ts";
import type { StreamRun } from "../stream-run.ts";
import type { Asking } from "./schedule.ts";
import type { Regime } from "./taxonomy.ts";
import type { Item } from "./trial.ts";

export interface AskingOutcome extends Pick<Item, "file" | "entry" | "id" | "dataset" | "dimension"> {
  regime: Regime;
  atMs: number;
  chosen: string;
  right: boolean;
  /** Of the right choice, in nats. */
  logProbability: number;
  tookMs: number;
}

export interface Pass {
  outcomes: AskingOutcome[];
  /** One for each frame. */
  prefillMs: number[];
  policyMs: number[];
  peak: ReturnType<StreamRun["usage"]>;
}

/** Keeps a log-probability finite, which JSON needs. */
const MIN_PROBABILITY: number = 1e-12;

/** The order depends on nothing but the question's text and the regime, so every policy meets the same one. */
export function shuffled(choices: readonly string[], question: string, regime: Regime): string[] {
  return choices
    .map((choice, place) => ({ choice, lot: digestOf([question, regime, place]) }))
    .sort((a, b) => (a.lot < b.lot ? -1 : 1))
    .map(({ choice }) => choice);
}

/** `askings` and `frames` are in time order. `onStep` is called after each frame and each answer. */
export async function playAndAsk(
  run: Pick<StreamRun, "add" | "choose" | "usage">,
  frames: Iterable<StreamFrame>,
  askings: readonly Asking[],
  orders: number,
  onStep: () => void,
): Promise<Pass> {
  const pass: Pass = { outcomes: [], prefillMs: [], policyMs: [], peak: { ...run.usage() } };
  const endStep = (): void => {
    const usage = run.usage();
    for (const name of ["tokens", "ramBytes", "diskBytes"] as const)
      pass.peak[name] = Math.max(pass.peak[name], usage[name]);
    onStep();
  };
  const askAllBefore = async (timeMs: number): Promise<void> => {
    for (;;) {
      const asking = askings[pass.outcomes.length];
      if (!asking || asking.atMs >= timeMs) return;
      pass.outcomes.push(await ask(run, asking, orders));
      endStep();
    }
  };
  for (const frame of frames) {
    await askAllBefore(frame.timeMs);
    const { prefillMs, policyMs } = await run.add(frame);
    pass.prefillMs.push(rounded(prefillMs, 3));
    pass.policyMs.push(rounded(policyMs, 3));
    endStep();
  }
  await askAllBefore(Number.POSITIVE_INFINITY);
  return pass;
}

async function ask(
  run: Pick<StreamRun, "choose">,
  { item, regime, atMs }: Asking,
  orders: number,
): Promise<AskingOutcome> {
  const { file, entry, id, dataset, dimension, question, answer } = item;
  const choices = shuffled(item.choices, question, regime);
  const beganAtMs = performance.now();
  const probabilities = await run.choose(question, choices, Math.min(orders, choices.length));
  const tookMs = rounded(performance.now() - beganAtMs, 1);
  if (probabilities.length !== choices.length || !probabilities.every(Number.isFinite))
    throw new Error(`the model gave no usable probabilities for question ${id} of ${file}`);
  const chosen = choices[indexOfMax(probabilities)] as string;
  const probability = sum(probabilities.filter((_, place) => choices[place] === answer));
  const logProbability = rounded(Math.log(Math.max(probability, MIN_PROBABILITY)), 4);
  const right = chosen === answer;
  return { file, entry, id, dataset, dimension, regime, atMs, chosen, right, logProbability, tookMs };
}
