import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../errors.ts";
import { readJsonFile } from "../json-file.ts";
import { MAX_CHOICE_CHARS, MAX_CHOICES, MAX_QUESTION_CHARS, MIN_CHOICES } from "../protocol/requests.ts";

export interface Question {
  id: string;
  dimension: string;
  question: string;
  choices: string[];
  /** The right choice; null if the thing never appears. */
  answer: string | null;
  /** A free answer is right if one of these starts a word in it. */
  accept: string[];
  evidence: { file: string; startS: number; endS: number }[];
  validUntil: { file: string; atS: number } | null;
}

/** What an answer is marked against. */
export type Key = Pick<Question, "answer" | "accept"> & { choices?: readonly string[] | undefined };

export interface QuestionFile {
  name: string;
  labelled: string;
  /** Played back to back. */
  stream: string[];
  questions: Question[];
}

export const MAX_QUESTION_FILE_BYTES: number = 16 * 1024 * 1024;

/** What questions about footage and about walks share. */
export const QUESTION_FIELDS = {
  id: z.union([z.string(), z.number().transform(String)]),
  dimension: z.string().default("other"),
  question: z.string().trim().min(1).max(MAX_QUESTION_CHARS),
  choices: z.array(z.string().trim().min(1).max(MAX_CHOICE_CHARS)).min(MIN_CHOICES).max(MAX_CHOICES),
  answer: z.string().trim().nullable(),
  accept: z
    .array(z.string().trim().min(1))
    .nullish()
    .transform((words) => words ?? []),
};

export const CHOICE_FAULT: { path: string[]; error: string } = {
  path: ["answer"],
  error: "expected one of the choices, or null",
};

export function isAnswerAChoice({ answer, choices }: Key): boolean {
  return answer === null || !choices || choices.includes(answer);
}

const seconds = z.number().nonnegative();
const questionSchema: z.ZodType<Question> = z
  .object({
    ...QUESTION_FIELDS,
    evidence: z
      .array(z.object({ file: z.string(), startS: seconds, endS: seconds }))
      .nullish()
      .transform((spans) => spans ?? []),
    validUntil: z.object({ file: z.string(), atS: seconds }).nullable().default(null),
  })
  .refine(isAnswerAChoice, CHOICE_FAULT);

const fileSchema: z.ZodType<QuestionFile> = z
  .object({
    name: z.string(),
    labelled: z.string().default("unstated"),
    stream: z.array(z.string(), "expected a list of video files").min(1),
    questions: z.array(questionSchema).min(1),
  })
  .superRefine(({ stream, questions }, context) => {
    for (const [place, { evidence, validUntil }] of questions.entries()) {
      const stray = [...evidence, ...(validUntil ? [validUntil] : [])].find(
        ({ file }) => !stream.includes(file),
      );
      if (stray)
        context.addIssue({
          code: "custom",
          path: ["questions", place],
          message: `${stray.file} is not in the stream`,
        });
    }
  });

export function readQuestionFile(path: string): QuestionFile {
  return readJsonFile(path, fileSchema, MAX_QUESTION_FILE_BYTES);
}

/** Without a folder, looks beside the question file and then one folder up. */
export function footageFolders(questionPath: string, dataFolder: string | undefined): string[] {
  return dataFolder ? [dataFolder] : [dirname(questionPath), resolve(dirname(questionPath), "..")];
}

export function locateStream(
  questionPath: string,
  stream: readonly string[],
  dataFolder: string | undefined,
): string[] {
  const folders = footageFolders(questionPath, dataFolder);
  return stream.map((file) => {
    const path = folders.map((folder) => resolve(folder, file)).find(existsSync);
    if (!path)
      throw new InputError(
        `${file} is not in ${folders.join(" or ")}: name the footage's folder with --data`,
      );
    return path;
  });
}
