/** A shallow parser: who does what to what, and where. It passes over what it cannot read. */
import { isFiniteVerb, type Phrase, phraseAt } from "./grammar-phrases.ts";
import type { Token } from "./grammar-sentences.ts";
import { wordSet } from "./grammar-words.ts";

export interface Link {
  preposition: string;
  phrase: Phrase;
}

export interface Clause {
  /** Empty for "Open the door". */
  subjects: Phrase[];
  /** Its dictionary form. Empty for a fragment that has only phrases. */
  verb: string;
  /** The "up" of "pick up". */
  particle: string;
  /** `intended` is willed or planned, `unreal` only possible or wished for. */
  mood: "present" | "past" | "ongoing" | "intended" | "suggested" | "unreal" | "passive";
  isNegated: boolean;
  /** Those before the verb. */
  adverbs: string[];
  objects: Phrase[];
  links: Link[];
  /** False for a clause inside another, which the sentence need not assert. */
  isMain: boolean;
  /** The token after the verb, and the one after the clause. */
  afterVerb: number;
  end: number;
}

type VerbGroup = Pick<Clause, "verb" | "mood" | "isNegated" | "adverbs" | "afterVerb">;

const BE: ReadonlySet<string> = wordSet("am is are was were be been being");
const PARTICLES: ReadonlySet<string> = wordSet("up down out off on in over back away around");
/** Verbs that only say how far along the next verb is. */
const PHASES: ReadonlySet<string> = wordSet("continue keep start begin finish help");
const INTENTIONS: ReadonlySet<string> = wordSet(
  "promise plan intend agree need have decide remember suppose",
);
const WISHES: ReadonlySet<string> = wordSet("want hope wish try forget seem use prepare");
const GIVING: ReadonlySet<string> = wordSet(
  "give hand pass lend offer show bring send get buy make pour tell ask owe pay",
);
const PROMISED_PRONOUNS: ReadonlySet<string> = wordSet("i we");

export function clausesOf(tokens: readonly Token[]): Clause[] {
  const clauses: Clause[] = [];
  let isMain = true;
  let at = 0;
  for (let token = tokens[at]; token; token = tokens[at]) {
    if (token.class === "subordinator") isMain = false;
    else if (token.class === "mark" || token.class === "conjunction") isMain = true;
    const clause = clauseAt(tokens, at, isMain, clauses);
    if (clause) clauses.push(clause);
    // "I think the key is lost" does not say that it is. A leading "In the end" changes nothing.
    if (clause?.verb) isMain = false;
    at = clause?.end ?? at + 1;
  }
  return clauses;
}

function clauseAt(
  tokens: readonly Token[],
  start: number,
  isMain: boolean,
  earlier: readonly Clause[],
): Clause | undefined {
  const first = tokens[start] as Token;
  if (first.class === "mark" || first.class === "conjunction" || first.class === "subordinator")
    return undefined;
  const subjects = phrasesAt(tokens, start, true);
  let afterSubject = subjects.at(-1)?.end ?? start;
  // In "the key to the shed is lost" the subject is a shed key.
  const aside = subjects[0]?.kind === "thing" ? linkAt(tokens, afterSubject, true) : undefined;
  const hasAside = aside !== undefined && tokens[aside.phrase.end]?.class === "auxiliary";
  if (hasAside) afterSubject = aside.phrase.end;
  // "Wash dishes" is an order, and "Water is boiling" is not.
  const isOrder =
    subjects[0]?.kind === "thing" && first.verb?.form === "base" && !isFiniteVerb(tokens[afterSubject]);
  const group = subjects.length > 0 && !isOrder ? verbGroupAt(tokens, afterSubject) : undefined;
  if (group) {
    const [subject] = subjects;
    if (hasAside && subject?.kind === "thing" && aside.phrase.kind === "thing")
      subjects[0] = { ...subject, label: `${aside.phrase.label} ${subject.label}` };
    return completed(tokens, subjects, group, isMain);
  }
  const isName = subjects[0]?.kind === "name" && (start > 0 || tokens[start + 1]?.class !== "determiner");
  const isNoVerb =
    isName || isDirection(first, tokens[start + 1]) || tokens[start - 1]?.class === "determiner";
  const bare =
    isNoVerb || (first.verb?.form === "s" && earlier.length === 0) ? undefined : verbGroupAt(tokens, start);
  if (bare) return continued(tokens, start, bare, isMain, earlier);
  // "I left the pen on the desk and the keys in the bowl" leaves out its second verb.
  const previous = earlier.at(-1);
  if (
    previous?.end === start - 1 &&
    tokens[start - 1]?.text === "and" &&
    previous.objects.length > 0 &&
    previous.links.length > 0
  ) {
    const gapped = completed(tokens, previous.subjects, { ...previous, afterVerb: start }, previous.isMain);
    if (gapped.objects.length > 0 && gapped.links.length > 0) return gapped;
  }
  const fragment = completed(
    tokens,
    [],
    { verb: "", mood: "present", isNegated: false, adverbs: [], afterVerb: start },
    isMain,
  );
  return fragment.objects.length + fragment.links.length > 0 ? fragment : undefined;
}

/** A verb with no subject of its own takes that of the clause before, or the noun that it follows. */
function continued(
  tokens: readonly Token[],
  start: number,
  group: VerbGroup,
  isMain: boolean,
  earlier: readonly Clause[],
): Clause {
  const previous = earlier.findLast((clause) => clause.verb !== "");
  const adjacent = earlier.at(-1);
  if (adjacent?.end === start && adjacent.objects[0] && (group.mood === "ongoing" || !isMain))
    return completed(
      tokens,
      adjacent.verb === "" || /^(?:see|watch|be|notice|show)$/.test(adjacent.verb)
        ? adjacent.objects
        : adjacent.subjects,
      group,
      false,
    );
  if (!previous) return completed(tokens, [], group, isMain);
  const sharesMood = group.mood === "present" && previous.mood !== "ongoing" && previous.mood !== "passive";
  const inherited = sharesMood ? { ...group, mood: previous.mood } : group;
  const isJoined = tokens[start - 1]?.class === "conjunction";
  return completed(
    tokens,
    previous.subjects,
    inherited,
    isMain && previous.isMain && isJoined && !previous.isNegated,
  );
}

function verbGroupAt(tokens: readonly Token[], start: number): VerbGroup | undefined {
  const group: VerbGroup = { verb: "", mood: "present", isNegated: false, adverbs: [], afterVerb: start };
  let auxiliary = "";
  let isModal = false;
  const settle = (mood: Clause["mood"]): void => {
    if (!isModal) group.mood = mood;
  };
  for (let at = start; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    if (token.class === "adverb" || (/^(?:all|both|then)$/.test(token.text) && at > 0)) {
      if (token.text === "not" || token.text === "never") group.isNegated = true;
      group.adverbs.push(token.text);
      continue;
    }
    const isBe = BE.has(token.text);
    if (token.class === "auxiliary" && !isBe && !token.verb) {
      group.mood = modalMoodOf(token.text);
      isModal = true;
      auxiliary = token.text;
      continue;
    }
    const verb = isBe
      ? { lemma: "be", form: /^w/.test(token.text) ? "past" : "base" }
      : (token.verb ?? guessedVerb(tokens, at, group));
    if (!verb || (token.isCapitalised && at > 0)) break;
    const isInflected = verb.form === "ing" || verb.form === "past";
    const isBareParticiple = /^(?:put|set|cut)$/.test(token.text);
    if (auxiliary === "be" && !isBe && !isInflected && !isBareParticiple) break;
    if (auxiliary === "have" && !isBe && verb.form !== "past" && !isBareParticiple) break;
    if (
      auxiliary === "do" &&
      group.verb === "do" &&
      !group.isNegated &&
      token.canBeNoun &&
      verb.lemma !== "love"
    )
      break;
    if (verb.form === "ing") settle("ongoing");
    else if (auxiliary === "be" && !isBe) settle("passive");
    else if (verb.form === "past" || auxiliary === "have") settle("past");
    [group.verb, group.afterVerb, auxiliary] = [verb.lemma, at + 1, verb.lemma];
    const next = chainedVerbAt(tokens, at, verb.lemma);
    if (next) {
      if (next.mood && group.mood !== "unreal") [group.mood, isModal] = [next.mood, true];
      // "Don't forget to" and "don't need to" do not deny the next verb.
      if (group.isNegated && next.mood && verb.lemma !== "go")
        [group.mood, group.isNegated] = [verb.lemma === "forget" ? "intended" : "unreal", false];
      [at, auxiliary] = [next.at - 1, ""];
    } else if (token.class !== "auxiliary") break;
  }
  return group.verb ? group : undefined;
}

function modalMoodOf(modal: string): Clause["mood"] {
  if (modal === "should") return "suggested";
  return /^(?:will|shall|must)$/.test(modal) ? "intended" : "unreal";
}

/** A word that the lexicon lacks as a verb is one in "I microwave the rice". */
function guessedVerb(tokens: readonly Token[], at: number, group: VerbGroup): Token["verb"] {
  const token = tokens[at] as Token;
  const isInPlace = at === 0 || tokens[at - 1]?.text === "i";
  const hasObject = /^(?:the|my|an?)$/.test(tokens[at + 1]?.text ?? "");
  return token.class === "open" && !group.verb && isInPlace && hasObject
    ? { lemma: token.text, form: "base" }
    : undefined;
}

/** Where the verb that matters stands, in "keep stirring", "going to call" or "promised Ana to call". */
function chainedVerbAt(
  tokens: readonly Token[],
  at: number,
  lemma: string,
): { at: number; mood?: Clause["mood"] } | undefined {
  const isBaseAt = (place: number): boolean =>
    tokens[place]?.verb?.form === "base" || tokens[place]?.text === "be";
  if (PHASES.has(lemma) && tokens[at + 1]?.verb?.form === "ing") return { at: at + 1 };
  let to = at + 1;
  if (/^(?:promise|remind|tell|say)$/.test(lemma)) {
    if (!PROMISED_PRONOUNS.has(tokens[to]?.text ?? "")) to = phraseAt(tokens, to, false)?.end ?? to;
    if (tokens[to]?.text === "that") to++;
    const isOwn =
      PROMISED_PRONOUNS.has(tokens[to]?.text ?? "") && /^(?:will|would)$/.test(tokens[to + 1]?.text ?? "");
    if (isOwn) return { at: to + 2, mood: "intended" };
  }
  if (tokens[to]?.text !== "to") return undefined;
  if (!isBaseAt(to + 1)) return undefined;
  if (PHASES.has(lemma)) return { at: to + 1 };
  // "Going to work" and "going to bed" are journeys.
  const isFuture =
    tokens[at]?.text === "going" &&
    (!tokens[to + 1]?.canBeNoun || phraseAt(tokens, to + 2, false) !== undefined);
  if (INTENTIONS.has(lemma) || lemma === "remind" || isFuture) return { at: to + 1, mood: "intended" };
  return WISHES.has(lemma) ? { at: to + 1, mood: "unreal" } : undefined;
}

function completed(tokens: readonly Token[], subjects: Phrase[], group: VerbGroup, isMain: boolean): Clause {
  // A spread of `group` here is several times slower.
  const { verb, mood, isNegated, adverbs, afterVerb } = group;
  const clause: Clause = {
    verb,
    mood,
    isNegated,
    adverbs,
    afterVerb,
    subjects,
    particle: "",
    objects: [],
    links: [],
    isMain,
    end: group.afterVerb,
  };
  for (let token = tokens[clause.end]; token; token = tokens[clause.end]) {
    const link = linkAt(tokens, clause.end, false);
    const isOpen = clause.objects.length === 0 && clause.links.length === 0;
    const isParticle =
      clause.verb !== "" &&
      PARTICLES.has(token.text) &&
      (!link || (isOpen && takesParticle(clause.verb, token.text)));
    if (isParticle) {
      clause.particle ||= token.text;
      clause.end++;
    } else if (link) {
      clause.links.push(link);
      clause.end = link.phrase.end;
    } else if (
      token.class === "adverb" ||
      token.class === "time" ||
      isDirection(token, tokens[clause.end + 1])
    ) {
      if (clause.verb === "") break;
      clause.end++;
    } else if (!addObjects(tokens, clause)) break;
  }
  return clause;
}

function isDirection(token: Token, next: Token | undefined): boolean {
  if (token.text === "left") return !/^(?:determiner|possessive|pronoun)$/.test(next?.class ?? "");
  return token.text === "right" || token.text === "home";
}

function takesParticle(verb: string, word: string): boolean {
  if (/^(?:be|go|walk|run|come|step|look|climb)$/.test(verb)) return false;
  return (
    /^(?:up|down|out|off|away|back)$/.test(word) ||
    (/^(?:on|in)$/.test(word) && /^(?:put|turn|switch|plug|try)$/.test(verb))
  );
}

/** False if no object stands at the clause's end. */
function addObjects(tokens: readonly Token[], clause: Clause): boolean {
  const subject = clause.verb === "" ? undefined : phraseAt(tokens, clause.end, true);
  const opensClause =
    subject && (tokens[subject.end]?.class === "auxiliary" || /^(?:i|we|he|she|they)$/.test(subject.label));
  const phrases = opensClause || clause.links.length > 0 ? [] : phrasesAt(tokens, clause.end, false);
  const [recipient] = clause.objects;
  const last = phrases.at(-1);
  if (!last) return false;
  if (recipient) {
    // "Give Bo the key" is "give the key to Bo".
    if (
      !GIVING.has(clause.verb) ||
      recipient.kind === "thing" ||
      clause.objects.length > 1 ||
      last.kind !== "thing"
    )
      return false;
    clause.links.push({ preposition: "to", phrase: recipient });
  }
  [clause.objects, clause.end] = [phrases, last.end];
  return true;
}

/** One phrase, or several in a list. */
function phrasesAt(tokens: readonly Token[], start: number, isSubject: boolean): Phrase[] {
  const phrases: Phrase[] = [];
  let phrase = phraseAt(tokens, start, isSubject);
  while (phrase) {
    phrases.push(phrase);
    const hasComma = !isSubject && tokens[phrase.end]?.text === ",";
    const afterComma: number = phrase.end + (hasComma ? 1 : 0);
    const hasAnd = /^(?:and|or)$/.test(tokens[afterComma]?.text ?? "");
    const at: number = afterComma + (hasAnd ? 1 : 0);
    phrase = hasAnd || hasComma ? phraseAt(tokens, at, isSubject) : undefined;
    if (phrase && !isSubject && !isListed(tokens, phrase, hasAnd)) break;
  }
  return phrases;
}

/** False if what follows "and" or a comma is rather the start of another clause. */
function isListed(tokens: readonly Token[], phrase: Phrase, hasAnd: boolean): boolean {
  const next = tokens[phrase.end];
  if (
    phrase.kind === "pronoun" ||
    verbGroupAt(tokens, phraseAt(tokens, phrase.start, true)?.end ?? phrase.end)
  )
    return false;
  if (!hasAnd && next?.text !== "," && next?.text !== "and") return false;
  const mayBeVerb = phrase.kind === "thing" && tokens[phrase.start]?.verb !== undefined;
  return !mayBeVerb || (phrase.end === phrase.start + 1 && /^(?:|,|and|on|in|from)$/.test(next?.text ?? ""));
}

function linkAt(tokens: readonly Token[], start: number, isSubject: boolean): Link | undefined {
  const [first, second] = [tokens[start], tokens[start + 1]];
  if (!first || !second) return undefined;
  const pair = `${first.text} ${second.text}`;
  const isPair = pair === "next to" || pair === "out of";
  const isTriple = (pair === "in front" || pair === "on top") && tokens[start + 2]?.text === "of";
  if (!isPair && first.class !== "preposition") return undefined;
  const at = start + (isTriple ? 3 : isPair ? 2 : 1);
  // In "to open the door", "to" leads a verb.
  if (first.text === "to" && second.verb?.form === "base" && !second.isCapitalised && tokens[at + 1])
    return undefined;
  const phrase = phraseAt(tokens, at, isSubject);
  return phrase && { preposition: isTriple ? `${pair} of` : isPair ? pair : first.text, phrase };
}
