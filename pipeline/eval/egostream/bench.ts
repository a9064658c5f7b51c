/** Gives a sweep real stores, real models and a progress bar. */
import { availableParallelism, cpus, totalmem } from "node:os";
import type { Logger } from "pino";
import { InputError } from "../../errors.ts";
import { ProgressBar } from "../../progress-bar.ts";
import type { Runtime } from "../../runtime.ts";
import type { StoreReader } from "../../store/reader.ts";
import { clipsOf } from "../clips.ts";
import { digestOf, videoDigest } from "../digest.ts";
import { chooseBlind, openStreamRun, type StreamRun, unlimitedSettings } from "../stream-run.ts";
import type { StreamStores } from "../stream-stores.ts";
import type { Entry } from "./contender.ts";
import type { Footage } from "./playback.ts";
import type { Machine } from "./results.ts";
import type { Bench, Stage } from "./sweep.ts";
import type { Trial } from "./trial.ts";

export class ModelBench implements Bench, AsyncDisposable {
  readonly machine: Machine;
  private readonly bar: ProgressBar = new ProgressBar();
  private fillerStore: StoreReader | undefined;

  constructor(
    private readonly stores: StreamStores,
    private readonly filler: readonly string[],
    threads: number,
    private readonly log: Logger,
  ) {
    this.machine = {
      cpu: cpus()[0]?.model.trim() || "unknown",
      cores: availableParallelism(),
      threads,
      ramBytes: totalmem(),
      platform: `${process.platform} ${process.arch}`,
      node: process.versions.node,
    };
  }

  keyOf(trial: Trial): string {
    const filler = this.filler.map(videoDigest);
    return digestOf([this.stores.keyOf(trial.videos), filler, this.stores.setUp.provider]);
  }

  async open(trial: Trial): Promise<Stage> {
    this.endProgress();
    // First, so that two sets of models are never loaded at once.
    const filler = await this.fillerFor(trial);
    const { runtime } = await this.stores.open(trial.videos, "read");
    try {
      return {
        stream: footageOf(runtime.memory, trial.videos),
        filler,
        start: (entry, budgetTokens, frames): Promise<StreamRun> =>
          start(runtime, entry, budgetTokens, frames),
        [Symbol.asyncDispose]: (): Promise<void> => runtime[Symbol.asyncDispose](),
      };
    } catch (error) {
      await runtime[Symbol.asyncDispose]();
      throw error;
    }
  }

  progress(label: string, done: number, total: number): void {
    this.bar.show(label, done, total, "steps");
  }

  endProgress(): void {
    this.bar.end();
  }

  warn(message: string): void {
    this.endProgress();
    this.log.warn(message);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.endProgress();
    await this.fillerStore?.close();
  }

  private async fillerFor(trial: Trial): Promise<Footage | null> {
    const usable = usableFiller(trial, this.filler);
    if (!usable) return null;
    this.fillerStore ??= await this.stores.read(this.filler);
    const all = footageOf(this.fillerStore, this.filler);
    return { ...all, clips: all.clips.filter((_, place) => usable[place]) };
  }
}

/** For each filler file, whether it may follow this stream: its own files would show the evidence again. Null if none is needed. */
export function usableFiller({ name, videos, items }: Trial, filler: readonly string[]): boolean[] | null {
  const mayBeExtended = items.some(({ timing }) => "validUntil" in timing && timing.validUntil === null);
  if (filler.length === 0 || !mayBeExtended) return null;
  const own = new Set(videos.map(videoDigest));
  const usable = filler.map((file) => !own.has(videoDigest(file)));
  if (usable.includes(true)) return usable;
  throw new InputError(
    `--filler: every file is part of ${name}, and would show its evidence again: add other footage`,
  );
}

function footageOf(memory: StoreReader, videos: readonly string[]): Footage {
  return { clips: clipsOf(memory, videos), frames: memory.streamFrames.bind(memory) };
}

async function start(
  runtime: Runtime,
  entry: Entry,
  budgetTokens: number | null,
  frames: number,
): Promise<StreamRun> {
  if (entry === "unlimited") return openStreamRun(runtime, unlimitedSettings(frames));
  if (entry === "no-video") {
    return {
      add: (): Promise<never> => Promise.reject(new Error("no-video takes no frames")),
      choose: (question, choices, orders): Promise<number[]> =>
        chooseBlind(runtime, question, choices, orders),
      usage: (): ReturnType<StreamRun["usage"]> => ({ tokens: 0, ramBytes: 0, diskBytes: 0 }),
      [Symbol.asyncDispose]: async (): Promise<void> => {},
    };
  }
  return openStreamRun(runtime, { ...entry, budgetTokens: budgetTokens as number });
}
