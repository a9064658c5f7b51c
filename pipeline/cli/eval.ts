import { rmSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { locateStream, type QuestionFile, readQuestionFile } from "../eval/question-file.ts";
import { type AskSettings, askQuestions, footageFigures, timeDescribing } from "../eval/run-questions.ts";
import { type Outcome, type Scores, type Share, scoresOf } from "../eval/scoring.ts";
import { StreamStores } from "../eval/stream-stores.ts";
import { ProgressBar } from "../progress-bar.ts";
import { MEMORY_NAMES } from "../protocol/requests.ts";
import { addCommonOptions, contextOf } from "./context.ts";
import { addEgostreamCommand } from "./eval-egostream.ts";
import { checkedFiles, rememberFiles } from "./ingest.ts";
import { printJson, printTable } from "./output.ts";

interface EvalOptions extends AskSettings {
  data?: string;
  store?: string;
}

interface FileReport extends Scores {
  name: string;
  labelled: string;
  footageS: number;
  /** Null if the store already held the footage. */
  ingestS: number | null;
  textBytesPerMinute: number;
  describeKeyframeMs: number | null;
  questions: Outcome[];
}

export function addEvalCommand(program: Command): void {
  const parent = program.command("eval").description("measure accuracy");
  addQuestionsCommand(parent);
  addEgostreamCommand(parent);
}

function addQuestionsCommand(parent: Command): void {
  const command = parent
    .command("questions")
    .description(
      "remember each file's footage, ask its questions, and score the answers. With --store, keeps and reuses each memory there; otherwise they are temporary",
    )
    .argument("<file...>", "question files")
    .option(
      "--data <dir>",
      "the folder that the streams' paths start from (default: the file's own, or the one above)",
    )
    .option("--free-text", "also ask each question without its choices")
    .addOption(new Option("--memory <name>", "the memory to ask").choices(MEMORY_NAMES));
  addCommonOptions(command, ["provider", "precision", "policy", "budgetTokens"]).action(
    async (paths: string[], options: EvalOptions) => {
      const context = contextOf(command);
      const jobs: { file: QuestionFile; videos: string[] }[] = [];
      for (const path of paths) {
        const file = readQuestionFile(path);
        jobs.push({ file, videos: await checkedFiles(locateStream(path, file.stream, options.data)) });
      }
      // A store named in the config is the user's own memory, so only the flag counts here.
      const store = options.store ? context.config.store : await mkdtemp(join(tmpdir(), "lookback-eval-"));
      if (!options.store) process.once("exit", () => rmSync(store, { recursive: true, force: true }));
      const stream = { ...context.config.stream, enabled: options.memory === "stream" };
      const stores = await StreamStores.plan(
        { ...context.config, store, stream },
        context.log,
        rememberFiles,
      );
      const reports: FileReport[] = [];
      for (const { file, videos } of jobs) reports.push(await evaluate(file, videos, stores, options));
      const total = scoresOf(reports.flatMap((report) => report.questions));
      if (context.json) printJson({ ...total, files: reports });
      else printReports(reports, total, options.freeText);
    },
  );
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

function printReports(reports: readonly FileReport[], total: Scores, freeText: boolean): void {
  const shareText = ({ count, of, percent }: Share): string =>
    percent === null ? "-" : `${count}/${of} ${percent.toFixed(0)}%`;
  const scoreRow = (label: string, cell: (scores: Scores) => string | number | null): string[] => [
    label,
    ...[...reports, total].map((scores) => `${cell(scores) ?? "-"}`),
  ];
  const fileRow = (label: string, cell: (report: FileReport) => string | number | null): string[] => [
    label,
    ...reports.map((report) => `${cell(report) ?? "-"}`),
  ];
  const freeRows = [
    scoreRow("Right in free text", (scores) => shareText(scores.freeAccuracy)),
    scoreRow("Median free answer, ms", (scores) => scores.medianFreeAnswerMs),
  ];
  printTable([
    ["", ...reports.map((report) => report.name), "all"],
    fileRow("Labels", (report) => report.labelled),
    scoreRow("Right choice", (scores) => shareText(scores.accuracy)),
    scoreRow("  95% interval", (scores) => scores.accuracy.interval?.join(" to ") ?? null),
    scoreRow("  with no video", (scores) => shareText(scores.blindAccuracy)),
    scoreRow("Evidence in the first 3", (scores) => shareText(scores.evidenceAt3)),
    scoreRow('Absent and "not seen"', (scores) => shareText(scores.notSeen)),
    scoreRow("Median answer, ms", (scores) => scores.medianAnswerMs),
    ...(freeText ? freeRows : []),
    fileRow("Describing a keyframe, ms", (report) => report.describeKeyframeMs),
    fileRow("Footage, s", (report) => report.footageS),
    fileRow("Ingest, s", (report) => report.ingestS),
    fileRow("Text, bytes a minute", (report) => report.textBytesPerMinute),
  ]);
}
