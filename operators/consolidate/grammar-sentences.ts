/** Cuts a line into English sentences of looked-up words, and drops those in other languages. */
import { type Word, wordOf, wordSet } from "./grammar-words.ts";

export interface Token extends Word {
  /** As written. */
  written: string;
  isCapitalised: boolean;
}

export interface Sentence {
  tokens: Token[];
  /** Its last punctuation, if any. */
  ending: string;
}

/** The rest of a longer line is not read. */
const MAX_LINE_CHARS: number = 2000;
const MAX_WORD_CHARS: number = 40;

const SENTENCE: RegExp = /((?:[^.!?;…。？！\n]|[.!](?=[\da-z])|(?<=\b(?:Mr|Mrs|Ms|Dr))\.)+)([.!?;…。？！]*)/g;
/** A code, price or address stays one token with its signs. */
const TOKEN: RegExp = /[\p{L}\p{N}#$£€+*@%&_]+(?:(?:[-'.!/]|[:,](?=\d))[\p{L}\p{N}#$£€+*@%&_]+)*|[,:]/gu;
const PREAMBLE: RegExp = /^\s*(?:please )?(?:remember|note(?: to self)?)(?: that |[:,] | (?=(?:the|my|i) ))/i;
const OTHER_SCRIPT: RegExp = /(?!\p{Script=Latin})\p{L}/u;

/** The commonest words of other languages in Latin letters, where English has no such word. */
const FOREIGN: ReadonlySet<string> = wordSet(
  `de la el las los una es en que por para con del le les une des du et est je il dans sur pas der das und ist ich
  ein eine nicht auf dem het een ik niet op di che sono nel sul não uma och att jag är og jeg er się nie jest bir yang`,
);
/** English words that other languages have too. */
const SHARED: ReadonlySet<string> = wordSet(
  "a i in me no so an on was die do am as to he is we her will man also",
);

const SHORT_FORMS: Readonly<Record<string, readonly string[]>> = {
  "can't": ["can", "not"],
  cannot: ["can", "not"],
  "won't": ["will", "not"],
  "let's": ["we", "should"],
  gonna: ["going", "to"],
  wanna: ["want", "to"],
};
const ENDINGS: Readonly<Record<string, string>> = {
  "n't": "not",
  "'m": "am",
  "'re": "are",
  "'ve": "have",
  "'ll": "will",
  "'d": "would",
  "'s": "'s",
};

/** `names` are those that the lexicon may lack, as written. */
export function sentencesOf(line: string, names: ReadonlySet<string>): Sentence[] {
  const text = line.slice(0, MAX_LINE_CHARS).replaceAll("’", "'");
  const sentences: Sentence[] = [];
  for (const [, body = "", ending = ""] of text.matchAll(SENTENCE)) {
    const words =
      body
        .replace(PREAMBLE, "")
        .replace(/\bno longer\b/i, "not")
        .match(TOKEN) ?? [];
    if (OTHER_SCRIPT.test(body) || words.some((word) => word.length > MAX_WORD_CHARS)) continue;
    const tokens = spelledOut(words)
      .map((word) => tokenOf(word, names.has(word)))
      .map(withIsForS);
    tokens.forEach(settleCan);
    if (isEnglish(tokens)) sentences.push({ tokens, ending });
  }
  return sentences;
}

function spelledOut(words: readonly string[]): string[] {
  const full: string[] = [];
  for (const written of words) {
    const lower = written.toLowerCase();
    const ending = lower.includes("'") ? /.(n't|'(?:m|re|ve|ll|d|s))$/.exec(lower)?.[1] : undefined;
    if (Object.hasOwn(SHORT_FORMS, lower)) full.push(...(SHORT_FORMS[lower] ?? []));
    else if (ending) full.push(written.slice(0, -ending.length), ENDINGS[ending] ?? "");
    else full.push(written);
  }
  return full;
}

function tokenOf(written: string, isName: boolean = false): Token {
  const word = wordOf(written.toLowerCase());
  // Field by field, since a spread here is slow enough to dominate the whole extraction.
  return {
    text: word.text,
    class: word.class,
    verb: word.verb,
    canBeNoun: word.canBeNoun,
    canBeAdjective: word.canBeAdjective,
    singular: word.singular,
    isKnown: word.isKnown,
    isPersonName: word.isPersonName || isName,
    isRole: word.isRole,
    written,
    isCapitalised: written !== word.text && /^\p{Lu}\p{Ll}[\p{Ll}-]*$/u.test(written),
  };
}

/** "Bo's mug" has an owner, and "Bo's in the garden" has a verb. */
function withIsForS(token: Token, at: number, tokens: readonly Token[]): Token {
  if (token.text !== "'s") return token;
  const ownsNext =
    tokens[at - 1]?.class === "open" && /^(?:open|number)$/.test(tokens[at + 1]?.class ?? "open");
  const isProgressive = tokens[at + 1]?.verb?.form === "ing" && tokens[at + 2]?.class !== "open";
  return ownsNext && !isProgressive ? token : tokenOf("is");
}

/** In "into the trash can" no verb follows, so it is a noun. */
function settleCan(token: Token, at: number, tokens: Token[]): void {
  if (token.text !== "can") return;
  const isAfterOpener =
    /^(?:determiner|possessive|open)$/.test(tokens[at - 1]?.class ?? "") && !tokens[at - 1]?.isCapitalised;
  const isBeforeVerb = /^(?:open|adverb|auxiliary|pronoun)$/.test(tokens[at + 1]?.class ?? "");
  if (isAfterOpener && !isBeforeVerb) tokens[at] = { ...token, class: "open", canBeNoun: true };
}

/** The lexicon lacks many plain nouns, so a sentence may have two unknown words for each known one. */
function isEnglish(tokens: readonly Token[]): boolean {
  let [known, unknown] = [0, 0];
  for (const token of tokens) {
    if (FOREIGN.has(token.text) && (token === tokens[0] || !token.isCapitalised)) return false;
    if (token.class === "mark" || token.class === "number" || token.isPersonName) continue;
    if (SHARED.has(token.text)) known += 0.5;
    else if (token.isKnown || (token.verb && token.verb.form !== "s")) known++;
    else if (!token.isCapitalised) unknown++;
  }
  return known >= 1 && unknown <= 2 * known;
}
