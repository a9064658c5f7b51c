/** Reads question files of either format and their walks, so that every fault shows before a model loads. */
import { extname } from "node:path";
import { within } from "../../captions/faults.ts";
import { InputError } from "../../errors.ts";
import type { Walk } from "../../poses/walk.ts";
import { locateStream } from "../question-file.ts";
import { graphOf, type WalkGraph } from "./graph.ts";
import { readQuestionCsv } from "./question-csv.ts";
import { evidenceFramesOf, readWalkQuestionFile, type WalkQuestion } from "./walk-questions.ts";

export interface Scene {
  /** The walk's folder, as the question file names it. */
  name: string;
  labelled: string;
  format: "lookback" | "published";
  questions: WalkQuestion[];
  graph: WalkGraph;
}

const MAX_SCENES: number = 200;
const MAX_SCENE_QUESTIONS: number = 999;

export async function readScenes(
  paths: readonly string[],
  dataFolder: string | undefined,
  openWalk: (folder: string) => Promise<Walk>,
): Promise<Scene[]> {
  const scenes: Scene[] = [];
  for (const path of paths) {
    const format = extname(path).toLowerCase() === ".json" ? "lookback" : "published";
    const files = format === "lookback" ? [readWalkQuestionFile(path)] : readQuestionCsv(path);
    for (const { walk: name, labelled, questions } of files) {
      within(path, () => check(name, questions, scenes));
      const walk = await openWalk(locateStream(path, [name], dataFolder)[0] as string);
      for (const question of questions) within(path, () => evidenceFramesOf(question, walk));
      scenes.push({ name, labelled, format, questions, graph: await graphOf(walk) });
    }
  }
  return scenes;
}

function check(name: string, questions: readonly WalkQuestion[], earlier: readonly Scene[]): void {
  if (earlier.length === MAX_SCENES) throw new InputError(`expected at most ${MAX_SCENES} scenes in all`);
  if (earlier.some((scene) => scene.name === name))
    throw new InputError(`an earlier file asks about ${name} too; put a scene's questions in one file`);
  if (questions.length > MAX_SCENE_QUESTIONS)
    throw new InputError(`expected at most ${MAX_SCENE_QUESTIONS} questions about ${name}`);
  const twice = questions.find(({ id }, place) => questions.findIndex((other) => other.id === id) < place);
  if (twice) throw new InputError(`two questions have the id ${twice.id}`);
}
