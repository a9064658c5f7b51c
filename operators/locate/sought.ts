/** A question as the spatial memories are searched for it. */
import { dot } from "../maths.ts";
import type { SearchEncoders } from "../models.ts";
import { type ParsedQuestion, parseQuestion } from "../recall/parse-question.ts";
import { pictureQuery } from "../recall/retrieve.ts";
import type { Plan } from "../recall/understand.ts";

export interface Sought {
  /** What must have been seen for there to be an answer. */
  subject: string;
  /** Finds the subject alone. */
  subjectCue: Float32Array;
  /** Finds the view that the whole question is about. */
  cue: Float32Array;
  /** Whether the detector's name for something is a name for the subject. */
  isNamed(label: string): Promise<boolean>;
}

/** By the sentence encoder, so that "sofa" finds a "couch". */
const SAME_NAME_COSINE: number = 0.72;
/** Finding one of these says nothing. */
const EVERYWHERE: RegExp = /^(?:floor|ground|wall|ceiling)s?$/;
const LANDMARK_LINK: RegExp =
  /\b(?:between|beside|behind|near|nearest|closest|farthest|furthest|next to|past|opposite|above|below|under|in front of|(?:to|on) the (?:left|right) of)\b/gi;

/** `object` is a thing's name, or already a question. */
export function whereQuestion(object: string): string {
  if (/^where\b/i.test(object)) return object;
  const name = object.replace(/[?.!\s]+$/, "");
  return /^(?:the|an?|my|our|your|his|her|their) /i.test(name)
    ? `Where is ${name}?`
    : `Where is the ${name}?`;
}

/** Undefined if the question names nothing that a picture could show. */
export async function soughtOf(
  models: SearchEncoders,
  { timeless, parsed }: Plan,
): Promise<Sought | undefined> {
  const { topic } = parsed;
  if (topic === "") return undefined;
  const whole = await pictureQuery(models, timeless, topic);
  const head = headOf(timeless);
  const closer = head === undefined ? whole : await models.embedPhrase(head);
  const subject = objectOf(parsed) ?? parsed.subject ?? topic;
  return {
    subject,
    subjectCue: await models.embedPhrase(`a photo of ${subject}`),
    cue: whole.map((value, index) => (value + (closer[index] as number)) / 2),
    isNamed: await nameTest(models, subject),
  };
}

function objectOf({ things }: ParsedQuestion): string | undefined {
  return things.find((thing) => !EVERYWHERE.test(thing));
}

/** The topic without the landmark that follows the subject, whose words would draw the search to it. */
export function headOf(question: string): string | undefined {
  for (const { index } of question.matchAll(LANDMARK_LINK)) {
    const before = parseQuestion(question.slice(0, index));
    if (objectOf(before)) return before.topic;
  }
  return undefined;
}

export async function nameTest(models: SearchEncoders, thing: string): Promise<Sought["isNamed"]> {
  const meaning = await models.embedText(thing, "question");
  const verdicts = new Map<string, boolean>();
  return async (label: string): Promise<boolean> => {
    if (!verdicts.has(label))
      verdicts.set(label, dot(meaning, await models.embedText(label, "question")) >= SAME_NAME_COSINE);
    return verdicts.get(label) as boolean;
  };
}
