/** Remembers each question file's footage in a store of its own, and asks its questions. */
import { Option } from "commander";
import { MEMORY_NAMES } from "../../operators/recall/verdict.ts";
import { within } from "../captions/faults.ts";
import { InputError } from "../errors.ts";
import { locateStream, type QuestionFile, readQuestionFile } from "../eval/question-file.ts";
import {
  type AskSettings,
  askQuestions,
  footageFigures,
  type OpenedWalkFile,
  timeDescribing,
} from "../eval/run-questions.ts";
import { type Outcome, type Scores, scoresOf } from "../eval/scoring.ts";
import {
  evidenceFramesOf,
  isWalkQuestionFile,
  readWalkQuestionFile,
} from "../eval/sequential/walk-questions.ts";
import { type Remember, StreamStores } from "../eval/stream-stores.ts";
import { temporaryStore } from "../eval/temporary-store.ts";
import { openWalk, type Walk } from "../poses/walk.ts";
import { ProgressBar } from "../progress-bar.ts";
import type { Context } from "./context.ts";
import { checkedFiles, rememberFiles } from "./ingest.ts";

export interface Job {
  file: QuestionFile | OpenedWalkFile;
  /** For a walk, its folder. */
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

/** Reads a question file about footage or about a walk, and checks what it names. */
export async function readJob(path: string, dataFolder: string | undefined, context: Context): Promise<Job> {
  if (!isWalkQuestionFile(path)) {
    const file = readQuestionFile(path);
    return { file, videos: await checkedFiles(locateStream(path, file.stream, dataFolder)) };
  }
  const file = readWalkQuestionFile(path);
  const folder = locateStream(path, [file.walk], dataFolder)[0] as string;
  const opened = await openWalkAloud(folder, context);
  for (const question of file.questions) within(path, () => evidenceFramesOf(question, opened));
  return { file: { ...file, opened }, videos: [folder] };
}

export async function openWalkAloud(folder: string, { config, log }: Context): Promise<Walk> {
  const walk = await openWalk(folder, config.poses);
  for (const warning of walk.warnings) log.warn(warning);
  return walk;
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
  const walks = new Map(
    jobs.flatMap(({ file, videos }) => ("walk" in file ? [[videos[0], file.opened]] : [])),
  );
  const remember: Remember = (runtime, paths, startMs) =>
    rememberFiles(
      runtime,
      paths.map((path) => walks.get(path) ?? path),
      startMs,
    );
  const stores = await StreamStores.plan({ ...config, store, stream }, log, remember);
  const reports: FileReport[] = [];
  for (const { file, videos } of jobs) reports.push(await evaluate(file, videos, stores, options));
  return reports;
}

async function evaluate(
  file: Job["file"],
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
