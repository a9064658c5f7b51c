/** The result format of Sequential-EQA (Cai et al., 2026): one JSON object a line, and one file a mode. */
import { z } from "zod";
import { quoted, within } from "../../captions/faults.ts";
import { type Fields, jsonRecords } from "../../captions/json-records.ts";
import { InputError } from "../../errors.ts";
import { readTextFile } from "../../text-file.ts";
import type { Pair, Trial } from "./metrics.ts";
import type { Asking, Mode } from "./protocol.ts";
import { NOT_SEEN, publishedId } from "./question-csv.ts";

const MAX_FILE_BYTES: number = 64 * 1024 * 1024;
const MAX_NAMED_IDS: number = 5;

const name = z.union([z.string().min(1), z.number().transform(String)], "expected a name");
const cost = z.number().nonnegative().nullable().default(null);
const rowSchema = z.object({
  mode: z.string().optional(),
  scene_id: name,
  question_id: name,
  question_index: z.int().min(1),
  score: z.number().min(1).max(5),
  path_length_m: cost,
  navigation_time_s: cost,
  num_steps: cost,
});
type Row = z.output<typeof rowSchema>;

export function resultLines(askings: readonly Asking[], mode: Mode): string {
  const lines = askings.map(({ memory, maxMoves, sequence, question, position, [mode]: trial }) => {
    const { scene, start } = sequence;
    return JSON.stringify({
      model: `lookback-${memory}`,
      mode,
      scene_id: scene.name,
      question_id: publishedId(sequence.name, position),
      question_index: position,
      question: question.question,
      reference_answer: question.answer ?? NOT_SEEN,
      prediction: trial.reply.found ? trial.reply.answer : NOT_SEEN,
      score: trial.score,
      path_length_m: trial.pathM,
      navigation_time_s: null,
      num_steps: trial.moves.length,
      metadata: {
        source_id: question.id,
        max_moves: maxMoves,
        start_frame: scene.graph.frames[start]?.name,
        ended_by: trial.endedBy,
        answer_right: trial.answerRight,
        cited_frame: trial.citedFrame,
        position_error_m: trial.position?.errorM ?? null,
      },
    });
  });
  return `${lines.join("\n")}\n`;
}

export function readResultPairs(episodicPath: string, sequentialPath: string): Pair[] {
  const episodic = readRows(episodicPath, "episodic");
  const sequential = readRows(sequentialPath, "sequential");
  requireAll(episodic, sequential, sequentialPath);
  requireAll(sequential, episodic, episodicPath);
  return [...episodic].map(([id, wiped]) => {
    const kept = sequential.get(id) as Row;
    const differing = (["scene_id", "question_index"] as const).find((field) => wiped[field] !== kept[field]);
    if (differing)
      throw new InputError(
        `${quoted(id)} has ${differing} ${quoted(wiped[differing])} in ${episodicPath} and ${quoted(kept[differing])} in ${sequentialPath}; both modes must ask the same sequence`,
      );
    return {
      scene: wiped.scene_id,
      // A published id starts with its scene, which has one sequence. Ours start with the sequence.
      sequence: /^(.+):q\d+$/.exec(id)?.[1] ?? wiped.scene_id,
      position: wiped.question_index,
      episodic: trialOf(wiped),
      sequential: trialOf(kept),
    };
  });
}

function trialOf(row: Row): Trial {
  return { score: row.score, pathM: row.path_length_m, steps: row.num_steps, timeS: row.navigation_time_s };
}

function readRows(path: string, mode: Mode): Map<string, Row> {
  const text = readTextFile(path, MAX_FILE_BYTES);
  const rows = new Map<string, Row>();
  within(path, () => {
    for (const { place, fields } of jsonRecords(text)) {
      const row = within(place, () => rowOf(fields, mode));
      if (rows.has(row.question_id))
        throw new InputError(`${place}: duplicate question_id ${quoted(row.question_id)}`);
      rows.set(row.question_id, row);
    }
    if (rows.size === 0) throw new InputError("it holds no results");
  });
  return rows;
}

function rowOf(fields: Fields, mode: Mode): Row {
  if (fields.score === undefined || fields.score === null)
    throw new InputError(`${quoted(fields.question_id)} is ungraded: it needs a score from 1 to 5`);
  const { data, error } = rowSchema.safeParse(fields);
  if (error)
    throw new InputError(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; "));
  if (data.mode !== undefined && data.mode.toLowerCase() !== mode)
    throw new InputError(`its mode is ${quoted(data.mode)}, not "${mode}"; name the episodic file first`);
  return data;
}

function requireAll(wanted: ReadonlyMap<string, Row>, rows: ReadonlyMap<string, Row>, path: string): void {
  const missing = [...wanted.keys()].filter((id) => !rows.has(id));
  if (missing.length === 0) return;
  const named = missing.slice(0, MAX_NAMED_IDS).map(quoted).join(", ");
  throw new InputError(
    `${path} lacks ${missing.length} of the other file's questions, which leaves them unpaired: ${named}`,
  );
}
