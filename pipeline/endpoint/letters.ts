/** Reads a choice among lettered options from a reply. */
import { range, sum } from "../../operators/maths.ts";
import type { ChatReply } from "./chat-reply.ts";

export const LETTERS: string = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** A capital on its own. "A" and "I" before a word are English, unless that word only fits a letter. */
const LONE_LETTER: string = String.raw`(?<![\p{L}\d'’-])(?![AI] (?!(?:is|or|and|because)\b)\p{Ll})([A-Z])(?![\p{L}\d'’-])`;

/** In order of trust. The first that matches at all decides, and must find one letter only. */
const LETTER_SHAPES: readonly RegExp[] = [
  /^[^\p{L}\d]*([A-Za-z])[^\p{L}\d]*$/gu,
  /^[^\p{L}\d]*([A-Z])(?:[):\]*\n]|\.(?!\p{L}))/gu,
  new RegExp(String.raw`\b[Aa]nswer(?: is)?[^\p{L}\d]{1,8}${LONE_LETTER}`, "gu"),
  new RegExp(LONE_LETTER, "gu"),
];

/** One probability for each of the first `count` letters. Throws if the reply picks none of them. */
export function letterProbabilities({ text, tokens }: ChatReply, count: number): number[] {
  const letter = letterIn(text);
  const picked = letter === undefined ? -1 : LETTERS.indexOf(letter.toUpperCase());
  if (picked < 0 || picked >= count)
    throw new Error(`the reply does not pick one letter from A to ${LETTERS[count - 1]}`);

  const place = tokens.find(({ token }) => bare(token) === letter);
  // "B", " B" and "(B" are all votes for B.
  const weights = range(0, count).map((index) =>
    sum(
      (place?.top_logprobs ?? [])
        .filter(({ token }) => bare(token) === LETTERS[index])
        .map(({ logprob }) => Math.exp(logprob)),
    ),
  );
  if (!weights[picked]) return weights.map((_, index) => Number(index === picked));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

function letterIn(text: string): string | undefined {
  for (const shape of LETTER_SHAPES) {
    const found = new Set(Array.from(text.matchAll(shape), (match) => match[1]));
    if (found.size > 0) return found.size === 1 ? [...found][0] : undefined;
  }
  return undefined;
}

/** Ġ is how a byte-level vocabulary writes a space, and some servers pass it on. */
function bare(token: string): string {
  return token.replace(/[^\p{L}\d]|Ġ/gu, "");
}
