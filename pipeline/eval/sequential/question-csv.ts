/** The question format of Sequential-EQA (Cai et al., 2026). */
import { quoted, within } from "../../captions/faults.ts";
import { InputError } from "../../errors.ts";
import { MAX_QUESTION_CHARS } from "../../protocol/requests.ts";
import { LINE_BREAK, readTextFile } from "../../text-file.ts";
import { MAX_QUESTION_FILE_BYTES } from "../question-file.ts";
import { type CsvRow, csvRows, csvText, SEPARATORS } from "./csv.ts";
import type { WalkQuestion, WalkQuestionFile } from "./walk-questions.ts";

/** The published format has no absent things, so this stands for their answer. */
export const NOT_SEEN: string = "not seen";

const COLUMNS: readonly string[] = ["question_id", "scene", "floor", "question", "answer"];
/** A walk's poses have heights, so the floor is not needed. */
const NEEDED: readonly string[] = COLUMNS.filter((name) => name !== "floor");

/** One for each scene, with its questions in row order. */
export function readQuestionCsv(path: string): WalkQuestionFile[] {
  const text = readTextFile(path, MAX_QUESTION_FILE_BYTES, { orWindows1252: true });
  return within(path, () => {
    const [header, ...rows] = tableIn(text) as [CsvRow, ...CsvRow[]];
    const names = header.cells.map(columnName);
    const twice = NEEDED.find((name) => names.indexOf(name) !== names.lastIndexOf(name));
    if (twice) throw new InputError(`line ${header.line}: two columns are named ${twice}`);
    const files = new Map<string, WalkQuestionFile>();
    for (const { line, cells } of rows) {
      // Files that were joined repeat the header.
      if (cells.map(columnName).join() === names.join()) continue;
      const { scene, question } = within(`line ${line}`, () => readRow(cells, names));
      const file = files.get(scene) ?? { name: scene, labelled: "unstated", walk: scene, questions: [] };
      file.questions.push(question);
      files.set(scene, file);
    }
    if (files.size === 0) throw new InputError("it holds no questions");
    return [...files.values()];
  });
}

/** As the published ids are, but with the sequence's name, since a scene has several. */
export function publishedId(sequence: string, position: number): string {
  return `${sequence}:q${`${position}`.padStart(3, "0")}`;
}

export function questionCsv(scene: string, sequence: string, questions: readonly WalkQuestion[]): string {
  return csvText([
    COLUMNS,
    ...questions.map(({ question, answer }, place) => [
      publishedId(sequence, place + 1),
      scene,
      "0",
      question,
      answer ?? NOT_SEEN,
    ]),
  ]);
}

function columnName(cell: string): string {
  return cell
    .replaceAll('"', "")
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, "_");
}

/** From the header on. A title may stand above it. */
function tableIn(text: string): CsvRow[] {
  const lines = text.split(LINE_BREAK);
  for (const [place, line] of lines.entries()) {
    const separator = SEPARATORS.find((mark) => {
      const names = line.split(mark).map(columnName);
      return NEEDED.every((name) => names.includes(name));
    });
    if (separator) return csvRows(lines.slice(place), separator, place + 1);
  }
  throw new InputError(`expected a header with the columns ${NEEDED.join(", ")}, or a .json file`);
}

function readRow(
  cells: readonly string[],
  names: readonly string[],
): { scene: string; question: WalkQuestion } {
  if (cells.slice(names.findLastIndex(Boolean) + 1).some(Boolean))
    throw new InputError(
      "it has more cells than the header; put text that holds the separator in double quotes",
    );
  const [id, scene, question, answer] = NEEDED.map((name) => {
    const cell = cells[names.indexOf(name)];
    if (!cell) throw new InputError(`${name} is empty`);
    if (cell.length > MAX_QUESTION_CHARS)
      throw new InputError(`${name} has more than ${MAX_QUESTION_CHARS} characters: ${quoted(cell)}`);
    return cell;
  }) as [string, string, string, string];
  const labels = {
    dimension: "other",
    accept: [],
    object: null,
    positionM: null,
    radiusM: 0,
    evidenceFrames: [],
  };
  return {
    scene,
    question: { id, question, answer: answer.toLowerCase() === NOT_SEEN ? null : answer, ...labels },
  };
}
