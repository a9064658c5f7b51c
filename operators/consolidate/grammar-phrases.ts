/** Noun phrases. */
import type { Token } from "./grammar-sentences.ts";
import { wordSet } from "./grammar-words.ts";

export interface Phrase {
  kind: "pronoun" | "name" | "thing";
  /** A name as written. Otherwise in lower case and singular, with no determiner. */
  label: string;
  head: Token;
  /** Empty if it has none. */
  determiner: string;
  /** A name, or a word such as "my". */
  owner: string | undefined;
  /** Its first token, and the one after its last. */
  start: number;
  end: number;
}

const MAX_LABEL_WORDS: number = 4;

/** In "a cup of tea" and "the edge of the desk" the second noun is the thing. */
const PORTIONS: ReadonlySet<string> = wordSet(
  `cup glass bottle bowl can piece slice pair bunch lot bit couple kind sort type sip bite pile stack sheet set
  top edge side end corner middle bottom back front part rest group`,
);
export const TITLES: ReadonlySet<string> = wordSet("mr mrs ms dr mum mom dad grandma grandpa");
const NOT_IN_LABEL: ReadonlySet<string> = wordSet("own same next last little certain whole entire");
/** After a noun, these say where it goes or how it is. */
const AFTER_NOUN: ReadonlySet<string> = wordSet("back right left home open next like last close");

export function isFiniteVerb(token: Token | undefined): boolean {
  return token?.class === "auxiliary" || token?.verb?.form === "past";
}

/** In a subject, a word that agrees with the noun before it is taken for the verb. */
export function phraseAt(tokens: readonly Token[], start: number, isSubject: boolean): Phrase | undefined {
  const first = tokens[start];
  if (!first) return undefined;
  const pronoun: Phrase = {
    kind: "pronoun",
    label: first.text,
    head: first,
    determiner: "",
    owner: undefined,
    start,
    end: start + 1,
  };
  if (first.class === "pronoun") return pronoun;
  let at = start;
  let owner: string | undefined;
  let determiner = "";
  for (let token = tokens[at]; token && opensPhrase(token, at > start); token = tokens[++at]) {
    if (token.class === "possessive") owner = token.text;
    else if (token.class === "determiner") determiner = token.text;
  }
  let phrase = (at === start ? nameAt(tokens, at) : undefined) ?? thingAt(tokens, at, at > start, isSubject);
  if (!phrase) return /^(?:this|that|these|those|her)$/.test(first.text) ? pronoun : undefined;
  if (tokens[phrase.end]?.text === "'s") {
    const owned = thingAt(tokens, phrase.end + 1, true, isSubject);
    if (owned) [owner, phrase] = [phrase.label, owned];
  }
  if (tokens[phrase.end]?.text === "of" && PORTIONS.has(phrase.head.singular)) {
    const whole = phraseAt(tokens, phrase.end + 1, isSubject);
    if (whole) return { ...whole, start };
  }
  return { ...phrase, determiner, owner, start };
}

function opensPhrase(token: Token, isInside: boolean): boolean {
  if (isInside && token.text === "very") return true;
  return token.class === "determiner" || token.class === "number" || token.class === "possessive";
}

function nameAt(tokens: readonly Token[], start: number): Phrase | undefined {
  let end = start;
  while (end < start + MAX_LABEL_WORDS && isNameAt(tokens, end)) end++;
  const head = tokens[end - 1];
  if (end === start || !head) return undefined;
  const label = tokens
    .slice(start, end)
    .map((token) => token.written)
    .join(" ");
  return { kind: "name", label, head, determiner: "", owner: undefined, start, end };
}

/** Any word has a capital at the start of a sentence, so there a name needs more to show for it. */
function isNameAt(tokens: readonly Token[], at: number): boolean {
  const [token, next] = [tokens[at], tokens[at + 1]];
  if (!token?.isCapitalised || token.class !== "open") return false;
  // "Italian food" is a thing.
  if (
    token.isKnown &&
    !token.isPersonName &&
    next?.canBeNoun &&
    !next.isCapitalised &&
    !next.verb &&
    next.class === "open"
  )
    return false;
  if (at > 0 || token.isPersonName || TITLES.has(token.text)) return true;
  if (token.isKnown || token.verb || token.singular !== token.text || !next) return false;
  if (next.class === "auxiliary")
    return !/^(?:is|was|are|were)$/.test(next.text) || tokens[at + 2]?.verb?.form === "ing";
  return (
    next.text === "'s" ||
    next.text === "and" ||
    next.class === "adverb" ||
    /^(?:s|past)$/.test(next.verb?.form ?? "")
  );
}

function thingAt(
  tokens: readonly Token[],
  start: number,
  isOpened: boolean,
  isSubject: boolean,
): Phrase | undefined {
  let end = start;
  let head: Token | undefined;
  let at = start;
  for (
    let token = tokens[at];
    token?.class === "open" && at < start + MAX_LABEL_WORDS;
    token = tokens[++at]
  ) {
    const follows = head !== undefined && end === at;
    if (follows && endsNoun(tokens, at, isSubject)) break;
    const isForm = token.verb?.form === "ing" || token.verb?.form === "past";
    if (at === start && !isOpened && (isForm || token.text === "like" || AFTER_NOUN.has(token.text))) break;
    // After a determiner or preposition, a word that the lexicon has only as a verb is a noun all the same.
    const isVerbAsNoun =
      (isOpened || follows || /^(?:in|on|at)$/.test(tokens[at - 1]?.text ?? "")) &&
      token.verb !== undefined &&
      !isForm &&
      !token.canBeAdjective;
    if (token.canBeNoun || isVerbAsNoun) [head, end] = [token, at + 1];
  }
  // "The remote" and "the safe" are nouns, though the lexicon has only the adjectives.
  const isAlone =
    at === start + 1 &&
    /^(?:the|my)$/.test(tokens[start - 1]?.text ?? "") &&
    !tokens[start]?.text.endsWith("st");
  if (!head && isAlone && !NOT_IN_LABEL.has(tokens[start]?.text ?? "")) [head, end] = [tokens[start], at];
  if (!head) return undefined;
  const words = tokens.slice(start, end - 1).map((token) => token.text);
  const label = [...words.filter((word) => !NOT_IN_LABEL.has(word)), head.singular];
  // "Level 3", but not "the box 3 times".
  const number = tokens[end];
  if (number?.class === "number" && /^\d/.test(number.text) && tokens[end + 1]?.class !== "open") {
    label.push(number.text);
    end++;
  }
  return { kind: "thing", label: label.join(" "), head, determiner: "", owner: undefined, start, end };
}

/** Whether the token after a noun is something other than more of that noun. */
function endsNoun(tokens: readonly Token[], at: number, isSubject: boolean): boolean {
  const [previous, token, next] = [tokens[at - 1] as Token, tokens[at] as Token, tokens[at + 1]];
  if (previous.canBeAdjective && token.verb?.form !== "past" && !isSubject) return false;
  if (AFTER_NOUN.has(token.text) || (token.isPersonName && token.isCapitalised)) return true;
  const form = token.verb?.form;
  if (form === "past") return true;
  if (form === "ing") return previous.verb?.form !== "ing";
  const isPlural = previous.singular !== previous.text;
  if (isSubject && form) return (form === "s") !== isPlural && !isFiniteVerb(next);
  return isPlural || (!token.canBeNoun && (token.canBeAdjective || next?.class === "determiner"));
}
