/** Tells a line that reports something from one that only has its words. */
import type { Line } from "../lines.ts";
import type { MemoryEvent } from "../memory.ts";

const UNREAL: RegExp =
  /\b(?:not|never|cannot|will|should|must|(?:forg[eo]t(?:ten)?|need(?:s|ed)?|ha(?:ve|s)|going|want(?:s|ed)?|promis\w+|plan(?:s|ned)?|remember) to)\b|n['’]t\b|['’]ll\b/i;
const SEEKS: RegExp = /\b(?:(?:look|search|hunt)\w* for|search\w*|los[et]|losing)\b/i;
const PLACES: RegExp =
  /\b(?:in|into|inside|on|onto|under|underneath|behind|beside|near|next to|at|by|above|below) \w/i;
const TAKES: RegExp =
  /\b(?:t(?:ake|ook)\w*|pick\w* up|grab\w*|remov\w+|g[ia]ves?|hand(?:s|ed)?|len[dt]s?|borrow\w*)\b/i;
const WEARER: RegExp = /\b(?:i|me|we|us)\b/i;

/** It is no question, denial or intention, unless the question is about one. */
export function reportsAFact({ text }: Line, question: string): boolean {
  return UNREAL.test(question) || !(UNREAL.test(text) || text.endsWith("?"));
}

/** False if the question is about the wearer and the line starts with someone else. */
export function hasTheRightActor(line: Line, { passages }: MemoryEvent, question: string): boolean {
  if (line.kind === "speech" || !/\b(?:did|have|had|do|was) I\b/i.test(question) || WEARER.test(line.text))
    return true;
  if (/\bI (?:\w+ )?(?:see|saw|seen|meet|met|hear|heard)\b/i.test(question)) return true;
  return !passages.some(({ people }) => people.some((name) => line.text.startsWith(`${name} `)));
}

/** It says where a thing is, or that someone took it from there. */
export function placesAThing(line: Line): boolean {
  const { kind, text } = line;
  return (
    reportsAFact(line, "") &&
    !SEEKS.test(text) &&
    (PLACES.test(text) || (kind !== "speech" && TAKES.test(text)))
  );
}

export function edgeOf({ text }: Line): "start" | "end" | undefined {
  if (/\b(?:finish(?:es|ed|ing)?|stop(?:s|ped|ping)?|end(?:s|ed)|done)\b/i.test(text)) return "end";
  return /\b(?:start(?:s|ed|ing)?|beg[iau]n(?:s|ning)?)\b/i.test(text) ? "start" : undefined;
}

/** Whose words a question asks for, as in "What did Bo say?". */
export function speakerAskedOf(question: string): string | undefined {
  const name =
    /\b(?:did|has|does) (\p{L}+) (?:\w+ )?(?:say|said|tell|told|ask|mention|suggest|promis)/iu.exec(
      question,
    )?.[1];
  return name && !/^(?:i|we|he|she|they|you|it|someone|anyone)$/i.test(name) ? name.toLowerCase() : undefined;
}

/** "Yes" and "No" match no evidence, so only what follows them counts. */
export function withoutYesOrNo(choice: string): string {
  return choice.replace(/^(?:yes|no)\b/i, "");
}
