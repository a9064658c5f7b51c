/** QAEgo4D-Closed (Di and Xie, 2024), as ReKV lists it by video or as GroundVQA lists it by question. */
import { z } from "zod";
import { readJsonFile } from "../../json-file.ts";
import { MAX_CHOICE_CHARS, MAX_CHOICES, MAX_QUESTION_CHARS, MIN_CHOICES } from "../../protocol/requests.ts";
import { digestOf } from "../digest.ts";

export interface Annotation {
  id: string;
  videoId: string;
  videoPath: string | undefined;
  question: string;
  choices: string[];
  answer: string;
  windowsS: [startS: number, endS: number][];
}

const MAX_FILE_BYTES: number = 64 * 1024 * 1024;
const FRAMES_PER_S: number = 30;
const SHUFFLE_SEED: number = 1;

const text = z
  .union([z.string(), z.number().transform(String)], "expected text")
  .pipe(z.string().trim().min(1));
const question = text.pipe(z.string().max(MAX_QUESTION_CHARS));
const choice = text.pipe(z.string().max(MAX_CHOICE_CHARS));
const video = { video_id: text, video_path: text.nullish() };

const rekvSchema: z.ZodType<Annotation[]> = z
  .object({
    ...video,
    conversations: z.array(
      z
        .object({
          question,
          choices: z.array(choice).min(MIN_CHOICES).max(MAX_CHOICES),
          answer: choice,
          temporal_windows: z.array(z.tuple([z.number(), z.number()])).nullish(),
        })
        .refine(({ answer, choices }) => choices.includes(answer), {
          path: ["answer"],
          error: "expected the text of one of the choices",
        }),
    ),
  })
  .transform(({ video_id, video_path, conversations }) =>
    conversations.map(({ temporal_windows, ...asked }, place) => ({
      id: `${video_id}_${place}`,
      videoId: video_id,
      videoPath: video_path ?? undefined,
      ...asked,
      windowsS: temporal_windows ?? [],
    })),
  );

const groundVqaSchema: z.ZodType<Annotation[]> = z
  .object({
    ...video,
    sample_id: text,
    question,
    answer: choice,
    wrong_answers: z
      .array(choice, "expected a list of wrong answers, as in the closed set")
      .min(MIN_CHOICES - 1)
      .max(MAX_CHOICES - 1),
    moment_start_frame: z.number().nullish(),
    moment_end_frame: z.number().nullish(),
  })
  .transform(({ moment_start_frame: first, moment_end_frame: last, ...row }): Annotation[] => [
    {
      id: row.sample_id,
      videoId: row.video_id,
      videoPath: row.video_path ?? undefined,
      question: row.question,
      choices: shuffled([row.answer, ...row.wrong_answers], row.sample_id),
      answer: row.answer,
      windowsS:
        typeof first === "number" && typeof last === "number"
          ? [[first / FRAMES_PER_S, last / FRAMES_PER_S]]
          : [],
    },
  ]);

/** A union would report only that a row fits neither layout, and not which field is at fault. */
const rowSchema: z.ZodType<Annotation[]> = z.looseObject({}).transform((row, context) => {
  const { data, error } = ("conversations" in row ? rekvSchema : groundVqaSchema).safeParse(row);
  for (const { path, message } of error?.issues ?? []) context.addIssue({ code: "custom", path, message });
  return data ?? [];
});

const fileSchema: z.ZodType<Annotation[]> = z
  .array(rowSchema, "expected a list of videos or of questions")
  .transform((rows) => rows.flat())
  .refine((annotations) => annotations.length > 0, "it holds no questions");

export function readAnnotations(path: string): Annotation[] {
  return readJsonFile(path, fileSchema, MAX_FILE_BYTES);
}

/** The order depends on this question alone, so it is the same in any run and any subset of the file. */
function shuffled(choices: readonly string[], id: string): string[] {
  const keyOf = (choice: string): string => digestOf([SHUFFLE_SEED, id, choice]);
  return choices.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}
