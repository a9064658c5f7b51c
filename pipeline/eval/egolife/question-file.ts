/** EgoLifeQA (Yang et al., 2025). `keywords`, `reason` and `trigger` give the evidence away, so they are never read. */
import { z } from "zod";
import { egoLifeTimeMs, secondOfDay } from "../../captions/egolife-clock.ts";
import { readJsonFile } from "../../json-file.ts";
import { MAX_CHOICE_CHARS, MAX_QUESTION_CHARS } from "../../protocol/requests.ts";

export interface EgoLifeQuestion {
  id: string;
  type: string;
  question: string;
  /** Four, which need not all differ. */
  choices: string[];
  /** An index into `choices`. */
  answer: number;
  askedAtMs: number;
  /** Each is a stamp in whole seconds, so it starts and ends at once and may lie on a clip's start. */
  evidence: { startMs: number; endMs: number }[];
}

interface Stamp {
  day: number;
  secondOfDay: number;
}

const MAX_FILE_BYTES: number = 16 * 1024 * 1024;
const LETTERS: readonly string[] = ["A", "B", "C", "D"];

/** A day, which holds for the stamps after it, or HHMMSS with or without two digits that count frames. */
const DAY_OR_TIME: RegExp = /DAY[ _]?(\d{1,4})(?!\d)|(\d{5,})/gi;

const text = z.union([z.string(), z.number().transform(String)], "expected text");
const choice = text.pipe(z.string().trim().min(1).max(MAX_CHOICE_CHARS));
const times = z.union([text, z.array(text)]).nullish();
const moment = z
  .object({ date: text.nullish(), time: times, time_list: times })
  .transform(({ date, time, time_list }) =>
    stampsIn([`${date ?? ""}`.replace(/^(?=\d+$)/, "DAY"), time, time_list].flat().join(" ")),
  );

const questionSchema = z.object({
  ID: text,
  type: z.string().default("other"),
  question: z.string().trim().min(1).max(MAX_QUESTION_CHARS),
  choice_a: choice,
  choice_b: choice,
  choice_c: choice,
  choice_d: choice,
  answer: z
    .string()
    .transform((letter) => LETTERS.indexOf(letter.trim().toUpperCase()))
    .refine((place) => place >= 0, "expected A, B, C or D"),
  query_time: moment
    .transform((stamps) => stamps[0])
    .pipe(z.custom<Stamp>(Boolean, 'expected a date and time such as {"date": "DAY2", "time": "14300000"}')),
  target_time: z.union([moment, z.array(moment).transform((lists) => lists.flat())]).nullish(),
});

/** `dayOneMs` is any moment of DAY1, as given to the caption reader. */
export function readEgoLifeQuestions(path: string, dayOneMs?: number): EgoLifeQuestion[] {
  const timeMsOf = (stamp: Stamp): number => egoLifeTimeMs(stamp.day, stamp.secondOfDay, dayOneMs);
  return readJsonFile(path, z.array(questionSchema).min(1), MAX_FILE_BYTES).map((row) => ({
    id: row.ID,
    type: row.type,
    question: row.question,
    choices: [row.choice_a, row.choice_b, row.choice_c, row.choice_d],
    answer: row.answer,
    askedAtMs: timeMsOf(row.query_time),
    evidence: [...new Set(row.target_time?.map(timeMsOf))].map((timeMs) => ({
      startMs: timeMs,
      endMs: timeMs,
    })),
  }));
}

/** Chained stamps, as in "11153417DAY1_11181201", count one by one and not as a range. */
function stampsIn(written: string): Stamp[] {
  const stamps: Stamp[] = [];
  let day: number | undefined;
  for (const [, dayDigits, digits = ""] of written.matchAll(DAY_OR_TIME)) {
    if (dayDigits) day = Number(dayDigits);
    else if (day !== undefined)
      for (const stamp of digits.match(/\d{5,8}/g) ?? [])
        stamps.push({ day, secondOfDay: secondOfDay(hhmmssOf(stamp)) });
  }
  return stamps;
}

/** An odd number of digits has lost either the hour's leading zero or a frame digit; only one gives an hour. */
function hhmmssOf(digits: string): number {
  const lostZero = digits.length === 5 || (digits.length === 7 && Number(digits.slice(0, 2)) > 23);
  return Number(digits.slice(0, lostZero ? 5 : 6));
}
