/** Reads input files of either format, and gathers the questions of each stream. */
import { realpathSync } from "node:fs";
import { basename, resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../../errors.ts";
import { readJsonFile } from "../../json-file.ts";
import { locateStream, type Question, type QuestionFile, readQuestionFile } from "../question-file.ts";
import { MAX_ANNOTATION_BYTES } from "./annotation-file.ts";
import { readAnnotationTrials } from "./annotation-trials.ts";
import { dimensionNamed } from "./taxonomy.ts";
import type { InputFile, Item, ReadFile, Timing, Trial } from "./trial.ts";

const MAX_FILES: number = 1000;

export function readTrials(
  paths: readonly string[],
  dataFolder: string | undefined,
): { inputs: InputFile[]; trials: Trial[] } {
  if (paths.length > MAX_FILES) throw new InputError(`expected at most ${MAX_FILES} files`);
  const inputs: InputFile[] = [];
  const unique = (name: string, path: string): string =>
    inputs.some((input) => input.name === name) ? `${name} (${path})` : name;
  const byStream = new Map<string, Trial>();
  // EgoLife's thousands of questions share one list of thousands of clips.
  const keys = new WeakMap<string[], string>();
  for (const path of new Map(paths.map((path) => [resolve(path), path])).values()) {
    let read: ReadFile;
    if (Array.isArray(readJsonFile(path, z.unknown(), MAX_ANNOTATION_BYTES)))
      read = readAnnotationTrials(path, unique(basename(path, ".json"), path), dataFolder);
    else {
      const file = readQuestionFile(path);
      const videos = locateStream(path, file.stream, dataFolder);
      read = questionTrials({ ...file, name: unique(file.name, path) }, videos);
    }
    inputs.push(read.input);
    for (const { name, videos, items } of read.trials) {
      const key = keys.get(videos) ?? videos.map((video) => realpathSync(video)).join("\n");
      keys.set(videos, key);
      const trial = byStream.get(key) ?? { name, videos, items: [] };
      for (const item of items) trial.items.push(item);
      byStream.set(key, trial);
    }
  }
  const trials = [...byStream.values()].filter(({ items }) => items.length > 0);
  if (trials.length === 0)
    throw new InputError("no question can be asked: each needs an answer, and evidence or a time");
  return { inputs, trials };
}

function questionTrials({ name, labelled, stream, questions }: QuestionFile, videos: string[]): ReadFile {
  const skipped = { noAnswer: 0, noTime: 0 };
  const items: Item[] = [];
  for (const [entry, labels] of questions.entries()) {
    const { id, question, choices, answer } = labels;
    const dimension = dimensionNamed(labels.dimension);
    const timing = windowOf(labels, stream);
    if (answer === null || !timing) skipped[answer === null ? "noAnswer" : "noTime"]++;
    else items.push({ file: name, entry, id, dataset: null, dimension, question, choices, answer, timing });
  }
  return {
    input: { name, format: "lookback", labelled, questions: questions.length, skipped },
    trials: [{ name, videos, items }],
  };
}

/** A file that is played twice shows its evidence twice. The window closes the first time that the fact ends. */
function windowOf({ evidence, validUntil }: Question, stream: readonly string[]): Timing | undefined {
  type Moment = { clip: number; offsetS: number };
  const inOrder = (a: Moment, b: Moment): number => a.clip - b.clip || a.offsetS - b.offsetS;
  const placesOf = (file: string, offsetS: number): Moment[] =>
    stream.flatMap((name, clip) => (name === file ? [{ clip, offsetS }] : []));
  const ends = evidence.flatMap(({ file, endS }) => placesOf(file, endS)).sort(inOrder);
  const [first] = ends;
  if (!first) return undefined;
  if (!validUntil) return { evidenceEnd: ends.at(-1) as Moment, validUntil: null };
  const until = placesOf(validUntil.file, validUntil.atS).find((place) => inOrder(first, place) <= 0);
  return (
    until && { evidenceEnd: ends.findLast((end) => inOrder(end, until) <= 0) as Moment, validUntil: until }
  );
}
