/** A run's questions and results in the published formats, and its report. */
import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../../errors.ts";
import { writeAtomically } from "../egostream/results.ts";
import { MODES } from "./protocol.ts";
import { questionCsv } from "./question-csv.ts";
import { askingsByCell, type Report } from "./report.ts";
import { resultLines } from "./result-file.ts";
import type { Run } from "./run.ts";

/** Comes before the sweep, so that a bad path does not lose it. */
export function prepareOutFolder(folder: string): void {
  try {
    for (const part of ["questions", "results"]) mkdirSync(join(folder, part), { recursive: true });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new InputError(`--out: cannot write there: ${messageOf(error)}`);
  }
}

export function writeOutFolder(folder: string, run: Run, report: Report): void {
  for (const { name, scene, questions } of run.sequences)
    writeAtomically(
      join(folder, "questions", `${encodeURIComponent(name)}.csv`),
      questionCsv(scene.name, name, questions),
    );
  for (const { memory, maxMoves, askings } of askingsByCell(run))
    for (const mode of MODES)
      writeAtomically(
        join(folder, "results", `${memory}-${maxMoves}-${mode}.jsonl`),
        resultLines(askings, mode),
      );
  writeAtomically(join(folder, "report.json"), `${JSON.stringify(report, null, 2)}\n`);
}
