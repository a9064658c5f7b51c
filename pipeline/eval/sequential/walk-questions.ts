/** Questions about a recorded walk, in our JSON format. */
import { z } from "zod";
import type { Vec3 } from "../../../operators/locate/geometry.ts";
import { InputError } from "../../errors.ts";
import { readJsonFile } from "../../json-file.ts";
import type { Walk, WalkFrame } from "../../poses/walk.ts";
import {
  CHOICE_FAULT,
  isAnswerAChoice,
  MAX_QUESTION_FILE_BYTES,
  QUESTION_FIELDS,
  type Question,
} from "../question-file.ts";

export interface WalkQuestion extends Pick<Question, "id" | "dimension" | "question" | "answer" | "accept"> {
  /** Without them the answer is free text. */
  choices?: string[] | undefined;
  object: string | null;
  /** In the walk's own world frame. */
  positionM: Vec3 | null;
  radiusM: number;
  /** The names of the frames that show the answer. */
  evidenceFrames: string[];
}

export interface WalkQuestionFile {
  name: string;
  labelled: string;
  /** The walk's folder. */
  walk: string;
  questions: WalkQuestion[];
}

const questionSchema: z.ZodType<WalkQuestion> = z
  .object({
    ...QUESTION_FIELDS,
    choices: QUESTION_FIELDS.choices.nullish().transform((choices) => choices ?? undefined),
    object: z.string().nullable().default(null),
    positionM: z.tuple([z.number(), z.number(), z.number()]).nullable().default(null),
    radiusM: z
      .number()
      .nonnegative()
      .nullish()
      .transform((radiusM) => radiusM ?? 0),
    evidenceFrames: z
      .array(z.string())
      .nullish()
      .transform((names) => names ?? []),
  })
  .refine(isAnswerAChoice, CHOICE_FAULT)
  .refine(({ answer }) => answer !== "", { path: ["answer"], error: "expected some text, or null" });

const fileSchema: z.ZodType<WalkQuestionFile> = z.object({
  name: z.string(),
  labelled: z.string().default("unstated"),
  walk: z.string("expected the name of a walk's folder").min(1),
  questions: z.array(questionSchema).min(1),
});

export function isWalkQuestionFile(path: string): boolean {
  const json = readJsonFile(path, z.unknown(), MAX_QUESTION_FILE_BYTES);
  return typeof json === "object" && json !== null && "walk" in json;
}

export function readWalkQuestionFile(path: string): WalkQuestionFile {
  return readJsonFile(path, fileSchema, MAX_QUESTION_FILE_BYTES);
}

/** Throws if one is not in the walk, since no answer could then be right. */
export function evidenceFramesOf({ id, evidenceFrames }: WalkQuestion, walk: Walk): WalkFrame[] {
  const frames = new Map(walk.frames.map((frame) => [frame.name, frame]));
  return evidenceFrames.map((name) => {
    const frame = frames.get(name);
    if (frame) return frame;
    throw new InputError(
      `question ${id}: ${walk.name} has no frame "${name}"; expected an image's name without its ending, such as "${walk.frames[0]?.name}"`,
    );
  });
}
