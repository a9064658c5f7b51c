/** The one shape that both input formats are read into. */
import type { Regime } from "./taxonomy.ts";

/** A moment in a stream, before the lengths of its files are known. */
export interface Place {
  /** Which file of the stream, from 0. */
  clip: number;
  /** Null for the file's end. */
  offsetS: number | null;
}

export type Timing =
  | { given: Partial<Record<Regime, Place>> }
  /** `validUntil` is null if the answer stays true. */
  | { evidenceEnd: Place; validUntil: Place | null };

export interface Item {
  /** The input file's name in the report. */
  file: string;
  /** Its place in that file. Ids need not be unique. */
  entry: number;
  id: string;
  dataset: string | null;
  dimension: string;
  question: string;
  choices: string[];
  answer: string;
  timing: Timing;
}

/** A stream, with all that is asked about it. */
export interface Trial {
  name: string;
  videos: string[];
  items: Item[];
}

export interface InputFile {
  name: string;
  format: "egostream" | "lookback";
  labelled: string;
  questions: number;
  /** Questions that cannot be asked: their answer is null, or they have no time at which it is known to hold. */
  skipped: { noAnswer: number; noTime: number };
}

export interface ReadFile {
  input: InputFile;
  trials: Trial[];
}
