/** Remembers each question file's footage in a store of its own, and asks its questions. */
import { Option } from "commander";
import { MEMORY_NAMES } from "../../operators/recall/verdict.ts";
import { InputError } from "../errors.ts";
import type { QuestionFile } from "../eval/question-file.ts";
import { type AskSettings, askQuestions, footageFigures, timeDescribing } from "../eval/run-questions.ts";
import { type Outcome, type Scores, scoresOf } from "../eval/scoring.ts";
import { StreamStores } from "../eval/stream-stores.ts";
import { temporaryStore } from "../eval/temporary-store.ts";
import { ProgressBar } from "../progress-bar.ts";
import type { Context } from "./context.ts";
import { rememberFiles } from "./ingest.ts";

export interface Job {
  file: QuestionFile;
  videos: string[];
}

export interface EvaluateOptions extends AskSettings {
  store?: string;
}

export interface FileReport extends Scores {
  name: string;
  labelled: string;
  footageS: number;
  /** Null if the store already held the footage. */
  ingestS: number | null;
  textBytesPerMinute: number;
  describeKeyframeMs: number | null;
  questions: Outcome[];
}

export function memoryOption(): Option {
  return new Option("--memory <name>", "the memory to ask").choices(MEMORY_NAMES);
}

export async function evaluateFiles(
  { config, log }: Context,
  jobs: readonly Job[],
  options: EvaluateOptions,
): Promise<FileReport[]> {
  const enabled = options.memory === "stream";
  if (enabled && !config.stream.enabled)
    throw new InputError("--memory: the stream is turned off by stream.enabled");
  const stream = { ...config.stream, enabled };
  // A store named in the config is the user's own memory, so only the flag counts here.
  const store = options.store ? config.store : await temporaryStore();
  const stores = await StreamStores.plan({ ...config, store, stream }, log, rememberFiles);
  const reports: FileReport[] = [];
  for (const { file, videos } of jobs) reports.push(await evaluate(file, videos, stores, options));
  return reports;
}

async function evaluate(
  file: QuestionFile,
  videos: readonly string[],
  stores: StreamStores,
  settings: AskSettings,
): Promise<FileReport> {
  const { runtime: opened, ingestS } = await stores.open(videos, "write");
  await using runtime = opened;
  const describeKeyframeMs = await timeDescribing(runtime);

  const bar = new ProgressBar();
  const questions: Outcome[] = [];
  for await (const outcome of askQuestions(runtime, runtime.startEngine(), file, settings)) {
    bar.show(`Asking ${file.name}`, questions.push(outcome), file.questions.length, "questions");
  }
  bar.end();
  const { name, labelled } = file;
  return {
    name,
    labelled,
    ...scoresOf(questions),
    ...footageFigures(runtime),
    ingestS,
    describeKeyframeMs,
    questions,
  };
}
