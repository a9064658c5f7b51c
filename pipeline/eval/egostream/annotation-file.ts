/** EgoStream's annotation array. Fields that the benchmark's own loaders do not read are ignored. */
import { z } from "zod";
import { readJsonFile } from "../../json-file.ts";
import { MAX_NAME_CHARS } from "../../protocol/fields.ts";
import { MAX_CHOICES, MAX_QUESTION_CHARS } from "../../protocol/requests.ts";
import { dimensionNamed, REGIMES, type Regime, regimeNamed } from "./taxonomy.ts";

/** One of EgoLife's recordings, which together make one stream. */
export interface DayClip {
  day: number;
  clip: number;
}

export interface Annotation {
  id: string | null;
  dataset: string | null;
  subfolder: string | null;
  dimension: string;
  question: string;
  answer: string | null;
  wrongAnswers: string[];
  video: string | Partial<Record<Regime, DayClip>>;
  timesS: Partial<Record<Regime, number>>;
}

export const MAX_ANNOTATION_BYTES: number = 64 * 1024 * 1024;
const MAX_ANNOTATIONS: number = 100_000;
const MAX_ANSWER_CHARS: number = 1000;
const MAX_PATH_CHARS: number = 4096;
const MAX_TIME_S: number = 1e9;

function text(minChars: number, maxChars: number): z.ZodType<string> {
  return z.preprocess(
    (value) => (typeof value === "number" ? String(value) : value),
    z.string("expected text").trim().min(minChars, "expected text, and it is empty").max(maxChars),
  );
}

function byRegime<Value>(value: z.ZodType<Value>): z.ZodType<Partial<Record<Regime, Value>>> {
  return z.record(z.string(), value.nullable()).transform((record, context) => {
    const values: Partial<Record<Regime, Value>> = {};
    for (const [name, given] of Object.entries(record)) {
      const regime = regimeNamed(name);
      if (given === null) continue;
      if (regime && !(regime in values)) values[regime] = given;
      else {
        const message = regime ? `${regime} is given twice` : `expected one of ${REGIMES.join(", ")}`;
        context.addIssue({ code: "custom", path: [name], message });
      }
    }
    return values;
  });
}

const seconds = z.preprocess(
  (value) => (typeof value === "string" && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value),
  z.number("expected seconds, or null").min(0).max(MAX_TIME_S),
);

const dayClips = byRegime(
  z
    .object({
      day: text(1, 16).refine((day) => /^(day)?\d+$/i.test(day), "expected a day, such as DAY1"),
      video_id: text(1, 15).refine((clip) => /^\d+$/.test(clip), "expected the clip's number"),
    })
    .transform(({ day, video_id }) => ({ day: Number(day.replace(/\D/g, "")), clip: Number(video_id) })),
);

const name = text(0, MAX_NAME_CHARS);

/** Not a union, whose error would not say which field of a day's clip is wrong. */
const video = z.unknown().transform((value, context) => {
  const result = (typeof value === "object" ? dayClips : name).safeParse(value);
  for (const { path, message } of result.error?.issues ?? [])
    context.addIssue({ code: "custom", path, message });
  return result.data;
});

const annotationSchema: z.ZodType<Annotation> = z
  .object({
    annotation_id: name.nullish(),
    dataset: name.nullish(),
    subfolder: text(0, MAX_PATH_CHARS).nullish(),
    video_id: video.nullish(),
    clip_uid: name.nullish(),
    question: text(1, MAX_QUESTION_CHARS),
    correct_answer: text(1, MAX_ANSWER_CHARS).nullish(),
    answer: text(1, MAX_ANSWER_CHARS).nullish(),
    wrong_answers: z
      .array(text(1, MAX_ANSWER_CHARS), "expected a list of answers")
      .min(1)
      .max(MAX_CHOICES - 1),
    primaryLabel: name.nullish(),
    absolute_question_times: byRegime(seconds).nullish(),
  })
  .transform((entry, context) => {
    const video = entry.video_id || entry.clip_uid || "";
    if (video === "") context.addIssue({ code: "custom", message: "expected video_id or clip_uid" });
    if (entry.correct_answer === undefined && entry.answer === undefined)
      context.addIssue({ code: "custom", message: "expected correct_answer or answer" });
    return {
      id: entry.annotation_id || null,
      dataset: entry.dataset || null,
      subfolder: entry.subfolder || null,
      dimension: dimensionNamed(entry.primaryLabel ?? ""),
      question: entry.question,
      answer: entry.correct_answer ?? entry.answer ?? null,
      wrongAnswers: entry.wrong_answers,
      video,
      timesS: entry.absolute_question_times ?? {},
    };
  });

export function readAnnotations(path: string): Annotation[] {
  const schema = z.array(annotationSchema).min(1, "it holds no questions").max(MAX_ANNOTATIONS);
  return readJsonFile(path, schema, MAX_ANNOTATION_BYTES);
}
