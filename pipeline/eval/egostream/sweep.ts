/** Runs every contender on every stream, apart from those whose results are saved. */
import { join } from "node:path";
import type { StreamFrame } from "../../../operators/retain/stream-frame.ts";
import { InputError, messageOf } from "../../errors.ts";
import { digestOf } from "../digest.ts";
import type { StreamRun } from "../stream-run.ts";
import { type Contender, type Entry, tokensOf } from "./contender.ts";
import { playAndAsk } from "./play-and-ask.ts";
import { type Footage, playback } from "./playback.ts";
import { loadResult, type Machine, type Result, type StreamFigures, saveResult } from "./results.ts";
import { scheduleOf } from "./schedule.ts";
import type { Regime } from "./taxonomy.ts";
import type { Trial } from "./trial.ts";

/** A stream that has been ingested, with the models that answer about it. */
export interface Stage extends AsyncDisposable {
  stream: Footage;
  filler: Footage | null;
  start(entry: Entry, budgetTokens: number | null, frames: number): Promise<StreamRun>;
}

export interface Bench {
  machine: Machine;
  /** Covers the trial's footage and filler, and the models. Loads none of them. */
  keyOf(trial: Trial): string;
  open(trial: Trial): Promise<Stage>;
  progress(label: string, done: number, total: number): void;
  warn(message: string): void;
}

export interface Protocol {
  orders: number;
  regimes: readonly Regime[];
  longestOnly: boolean;
  reach: Regime | null;
}

export interface Cell {
  trial: Trial;
  contender: Contender;
  /** Where its result is saved. */
  path: string;
  result?: Result | undefined;
  error?: string;
}

/** Raise it when a change to the method or to `Result` makes saved results wrong. */
const METHOD_VERSION: number = 1;

export async function sweep(
  trials: readonly Trial[],
  contenders: readonly Contender[],
  protocol: Protocol,
  bench: Bench,
  folder: string,
): Promise<Cell[]> {
  const cells: Cell[] = [];
  const fail = (cell: Cell, error: unknown): void => {
    cell.error = messageOf(error);
    bench.warn(`${labelOf(cell)} failed: ${cell.error}`);
  };
  for (const trial of trials) {
    const trialKey = digestOf([METHOD_VERSION, bench.keyOf(trial), trial.items, protocol]);
    const left: { cell: Cell; key: string; place: number }[] = [];
    for (const contender of contenders) {
      const key = digestOf([trialKey, contender.entry, contender.budget]);
      const path = join(folder, `${key}.json`);
      const cell: Cell = { trial, contender, path, result: loadResult(path, key) };
      const place = cells.push(cell);
      if (!cell.result) left.push({ cell, key, place });
    }
    if (left.length === 0) continue;
    try {
      await using stage = await bench.open(trial);
      const runOn = prepare(stage, trial, protocol, bench);
      for (const { cell, key, place } of left) {
        try {
          const label = `${labelOf(cell)} (${place} of ${trials.length * contenders.length})`;
          const result = await runOn(cell.contender, label);
          saveResult(cell.path, key, result);
          cell.result = result;
        } catch (error) {
          fail(cell, error);
        }
      }
    } catch (error) {
      // Bad footage spoils one stream. An interruption, or models that do not load, would spoil them all.
      if (!(error instanceof InputError)) throw error;
      for (const { cell } of left) if (!cell.result) fail(cell, error);
    }
  }
  return cells;
}

function labelOf({ trial, contender }: Cell): string {
  return `${contender.label} on ${trial.name}`;
}

function prepare(
  stage: Stage,
  trial: Trial,
  { orders, regimes, longestOnly, reach }: Protocol,
  bench: Bench,
): (contender: Contender, label: string) => Promise<Result> {
  // What is played does not depend on which regimes are asked, so neither does a budget in percent.
  const schedule = scheduleOf(trial.items, stage.stream.clips, reach);
  const wanted = schedule.askings.filter(({ regime }) => regimes.includes(regime));
  const lastAskings = new Map(wanted.map((asking) => [asking.item, asking]));
  const askings = wanted.filter((asking) => !longestOnly || lastAskings.get(asking.item) === asking);
  const frames = (): Iterable<StreamFrame> => playback(stage.stream, stage.filler, schedule);
  const { footageMs, fillerMs } = schedule;
  const stream: StreamFigures = { footageMs, fillerMs, frames: 0, visualTokens: 0 };
  for (const { tokens } of frames()) {
    stream.frames++;
    stream.visualTokens += tokens.scales.length;
  }
  return async ({ name, entry, budget }, label) => {
    const budgetTokens = budget && tokensOf(budget, stream.visualTokens);
    await using run = await stage.start(entry, budgetTokens, stream.frames);
    const isBlind = entry === "no-video";
    const steps = askings.length + (isBlind ? 0 : stream.frames);
    let done = 0;
    const onStep = (): void => bench.progress(label, ++done, steps);
    const pass = await playAndAsk(run, isBlind ? [] : frames(), askings, orders, onStep);
    return { policy: name, budgetTokens, stream, machine: bench.machine, ...pass };
  };
}
