/** Statements that could last. A wrong one would be repeated as a fact, so anything doubtful is left out. */
import { isConcrete, isObject, isRole, nameOrMe, personOf, type Voice } from "./extract-nouns.ts";
import type { Clause } from "./grammar-clauses.ts";
import type { Phrase } from "./grammar-phrases.ts";
import type { Token } from "./grammar-sentences.ts";
import { capitalised, wordSet } from "./grammar-words.ts";
import { PLACE_PREPOSITIONS, PLACING_VERBS, relationOf } from "./relations.ts";

export interface Claim {
  /** "me", "someone", a name with its capital, or a thing such as "key" or "Bo's key". */
  subject: string;
  relation: "likes" | "is at" | "is" | "has" | "will" | "does";
  object: string;
  /** False if negated, or for a dislike. */
  holds: boolean;
  /** Set on a "does" that was stated as a habit, rather than seen once. */
  isHabit?: boolean;
  /** The index of its line. */
  line: number;
}

export type Statement = Omit<Claim, "line">;

export interface Setting extends Voice {
  kind: "caption" | "speech" | "note";
  tokens: readonly Token[];
}

const MAX_OBJECT_WORDS: number = 12;

const LIKING: ReadonlySet<string> = wordSet("like love enjoy prefer adore");
const DISLIKING: ReadonlySet<string> = wordSet("hate dislike detest loathe");
const HABIT_ADVERBS: ReadonlySet<string> = wordSet(
  "always usually often never normally regularly generally typically",
);
const EVERY_TIME: RegExp = /\bevery (?:\w*day|morning|afternoon|evening|night|week|weekend|month|year)\b/i;
/** Whatever follows "is" after one of these is a value to keep as written. */
const IDENTIFIERS: ReadonlySet<string> = wordSet(
  "code password passcode pin number address birthday name email username size deadline",
);
const TRAITS: ReadonlySet<string> = wordSet("allergic vegetarian vegan diabetic left-handed married");
const COLOURS: ReadonlySet<string> = wordSet(
  "red orange yellow green blue purple pink brown black white grey gray silver",
);
/** These point at something that only those present could see. */
const POINTING: ReadonlySet<string> = wordSet(
  "this that these those it them him her his their its your you here there one",
);
const MENTAL_VERBS: ReadonlySet<string> = wordSet("be think feel say see know want mean wonder guess let");
/** Done all day long, so that their repetition is no habit. */
const IDLE_VERBS: ReadonlySet<string> = wordSet(
  "hold get touch look glance stare gaze observe move adjust hand give pass lend",
);
const ROUTINE_VERBS: ReadonlySet<string> = wordSet(
  "make brew bake buy feed water brush practise practice smoke drive order",
);

export function statementsOf(clause: Clause, setting: Setting): Statement[] {
  if (!clause.isMain || clause.mood === "unreal" || clause.mood === "suggested") return [];
  if (clause.verb === "be" && clause.mood !== "intended")
    return clause.mood === "present"
      ? clause.subjects.flatMap((subject) => statesOf(subject, clause, setting))
      : [];
  return [
    ...placementsOf(clause, setting),
    ...actorsOf(clause, setting).flatMap((actor) => deedsOf(actor, clause, setting)),
  ];
}

/** Whether it is a plan of some substance, even one shared or only suggested. */
export function isPlan(clause: Clause, setting: Setting): boolean {
  const isOurs = clause.subjects.some((subject) => subject.label === "we" || personOf(subject, setting));
  const isAhead = clause.mood === "intended" || clause.mood === "suggested";
  // Such as "Dentist on Friday".
  const isAppointment =
    setting.kind === "note" &&
    clause.verb === "" &&
    setting.tokens.some((token) => token.class === "time" && token.text !== "yesterday");
  return isAppointment || (clause.isMain && isOurs && isAhead && hasSubstance(clause, setting));
}

function actorsOf(clause: Clause, setting: Setting): string[] {
  if (clause.subjects.length === 0) return setting.kind === "speech" ? [] : [setting.self];
  return clause.subjects.flatMap((subject) => {
    const isRelative = isRole(subject) && subject.owner !== undefined;
    // A typed note may have "ana" for "Ana".
    const isLowerCaseName =
      subject.kind === "thing" && subject.head.isPersonName && subject.end === subject.start + 1;
    if (isLowerCaseName) return nameOrMe(capitalised(subject.head.text), setting);
    return (isRelative ? labelOf(subject, setting) : personOf(subject, setting)) ?? [];
  });
}

function deedsOf(subject: string, clause: Clause, setting: Setting): Statement[] {
  const { verb, mood } = clause;
  const holds = !clause.isNegated;
  const isTold = setting.kind !== "caption";
  const things = clause.objects.filter((phrase) => isConcrete(phrase) && !isPointedAt(phrase));
  const words = isTold ? wordsAfterVerb(clause, setting) : undefined;
  const predicate = `${verb} ${words ?? ""}`.trim();
  const isWhole = words !== undefined && hasSubstance(clause, setting);

  if (isTold && (mood === "intended" || isReminder(clause, setting)))
    return isWhole ? [{ subject, relation: "will", object: predicate, holds }] : [];
  if (mood === "intended" || mood === "passive") return [];
  if (LIKING.has(verb) || DISLIKING.has(verb)) {
    if (mood !== "present" || clause.subjects.length === 0 || (DISLIKING.has(verb) && !holds)) return [];
    const liked = likedIn(clause, things, setting);
    return liked.map((object) => ({ subject, relation: "likes", object, holds: holds && LIKING.has(verb) }));
  }
  if (isTold && mood === "present") {
    const said = (phrase: Phrase): string => wordsOf(phrase.start, phrase.end, setting);
    if (
      (verb === "eat" || verb === "drink") &&
      !holds &&
      clause.links.length === 0 &&
      !isStatedHabit(clause, setting)
    )
      return things.map((thing) => ({ subject, relation: "likes", object: said(thing), holds }));
    if (isStatedHabit(clause, setting)) {
      const isTelling = isWhole || (!MENTAL_VERBS.has(verb) && EVERY_TIME.test(predicate));
      return isTelling ? [{ subject, relation: "does", object: predicate, holds, isHabit: true }] : [];
    }
    if ((verb === "have" || verb === "own") && endsCleanly(clause, setting) && clause.links.length === 0)
      return things.map((thing) => ({
        subject,
        relation: "has",
        object: said(thing).replace(/^(?:no|any) /, ""),
        holds: holds && thing.determiner !== "no",
      }));
  }
  const isRoutine = (relationOf(verb) !== undefined || ROUTINE_VERBS.has(verb)) && !IDLE_VERBS.has(verb);
  if (setting.kind === "speech" || !holds || !isRoutine || PLACING_VERBS.has(verb)) return [];
  return clause.objects.filter(isObject).map((thing) => {
    const noun = thing.label
      .split(" ")
      .map((word) => (word === thing.head.singular ? thing.head.text : word))
      .join(" ");
    const isDefinite = thing.owner !== undefined || (thing.determiner !== "" && thing.determiner !== "some");
    const object = [verb, clause.particle, isDefinite ? "the" : "", noun].filter(Boolean).join(" ");
    return { subject, relation: "does", object, holds };
  });
}

/** A note such as "Call the dentist". "Put the key in the drawer" is as likely a record of the past. */
function isReminder(clause: Clause, { kind }: Setting): boolean {
  const isOrder = clause.subjects.length === 0 && clause.mood === "present" && clause.verb !== "";
  return kind === "note" && isOrder && !/^(?:put|set)$/.test(clause.verb);
}

function isStatedHabit(clause: Clause, setting: Setting): boolean {
  return (
    clause.adverbs.some((adverb) => HABIT_ADVERBS.has(adverb)) ||
    EVERY_TIME.test(wordsOf(clause.afterVerb, endOf(clause, setting), setting))
  );
}

function hasSubstance(clause: Clause, setting: Setting): boolean {
  if (MENTAL_VERBS.has(clause.verb) && clause.verb !== "be" && clause.verb !== "see") return false;
  const phrases = [...clause.objects, ...clause.links.map((link) => link.phrase)];
  const words = setting.tokens.slice(clause.afterVerb, endOf(clause, setting));
  return (
    phrases.some((phrase) => phrase.kind === "name" || isConcrete(phrase)) ||
    words.some((token) => token.class === "time" || /^\d/.test(token.text))
  );
}

function likedIn(clause: Clause, things: readonly Phrase[], setting: Setting): string[] {
  const next = setting.tokens[clause.afterVerb];
  if (next?.verb?.form === "ing" || next?.text === "to") {
    const activity = wordsAfterVerb(clause, setting);
    return activity && activity !== "to" ? [activity] : [];
  }
  if (!endsCleanly(clause, setting)) return [];
  const names = clause.objects.filter((phrase) => phrase.kind === "name");
  return [...things, ...names].map((phrase) => wordsOf(phrase.start, phrase.end, setting));
}

/** "I lent my drill to Bo" and "I moved the keys to the hall" say where they are now. */
function handOversOf(clause: Clause, setting: Setting): Statement[] {
  const goal = clause.links.find(({ preposition }) => preposition === "to")?.phrase;
  if (!goal || clause.mood !== "past" || clause.isNegated) return [];
  const keeper = personOf(goal, setting);
  const place =
    clause.verb === "move" && isConcrete(goal) ? `at ${wordsOf(goal.start, goal.end, setting)}` : undefined;
  const object = keeper ? `with ${keeper}` : place;
  return clause.objects.filter(isObject).flatMap((thing) => {
    const subject = labelOf(thing, setting);
    return subject && object ? [{ subject, relation: "is at", object, holds: true }] : [];
  });
}

function placementsOf(clause: Clause, setting: Setting): Statement[] {
  const [first] = clause.objects;
  if (setting.kind !== "caption" && /^(?:move|lend|give)$/.test(clause.verb))
    return handOversOf(clause, setting);
  // A note may be as short as "keys in the drawer".
  if (setting.kind === "note" && clause.verb === "" && first?.start === 0 && !first.head.text.endsWith("ing"))
    return locationOf(first, clause, setting);
  if (clause.verb === "park" && !first && clause.mood === "past" && !clause.isNegated) {
    const [driver] = actorsOf(clause, setting);
    const car = driver === "me" ? "car" : `${driver}'s car`;
    if (driver) return placeOf(car, clause, setting);
  }
  if (!PLACING_VERBS.has(clause.verb) || clause.isNegated || clause.mood === "intended") return [];
  if (clause.mood === "passive")
    return clause.subjects.flatMap((thing) => locationOf(thing, clause, setting));
  // Aloud, "put it on the desk" is only a request.
  const isRequest =
    setting.kind === "speech" && clause.mood !== "past" && actorsOf(clause, setting).length === 0;
  if (isRequest || isReminder(clause, setting)) return [];
  return clause.objects.flatMap((thing) => locationOf(thing, clause, setting));
}

function locationOf(thing: Phrase, clause: Clause, setting: Setting): Statement[] {
  const subject = isObject(thing) && thing.determiner !== "no" ? labelOf(thing, setting) : undefined;
  return subject ? placeOf(subject, clause, setting) : [];
}

function placeOf(subject: string, clause: Clause, setting: Setting): Statement[] {
  const link = clause.links.find(({ preposition }) => PLACE_PREPOSITIONS.has(preposition));
  if (!link || !isConcrete(link.phrase)) return [];
  // Outside captions nobody can tell later what "this box" was.
  if ((setting.kind !== "caption" && isPointedAt(link.phrase)) || link.phrase.owner === "your") return [];
  const preposition = link.preposition.replace(/^(in|on)to$/, "$1");
  const place = wordsOf(link.phrase.start, link.phrase.end, setting).replace(
    /^(?:this|that|these|those) /,
    "the ",
  );
  const object = `${preposition} ${place}`;
  return [{ subject, relation: "is at", object, holds: !clause.isNegated }];
}

/** What "X is ..." says. */
function statesOf(phrase: Phrase, clause: Clause, setting: Setting): Statement[] {
  const holds = !clause.isNegated;
  const [complement] = clause.objects;
  const location =
    complement || IDENTIFIERS.has(phrase.head.singular) ? [] : locationOf(phrase, clause, setting);
  if (location.length > 0 || setting.kind === "caption") return location;
  const object = wordsAfterVerb(clause, setting)?.replace(
    /^(?:(?:not|also|actually|really|still|now|just) )+/,
    "",
  );
  if (!object) return [];

  const favourite = [phrase, complement].find((side) => side && /^favou?rite\b/.test(side.label));
  const fan = favourite && ownerOf(favourite, setting);
  if (favourite) {
    const liked = favourite === phrase ? object : wordsOf(phrase.start, phrase.end, setting);
    return fan && holds && phrase.kind !== "pronoun" && !isPointedAt(phrase)
      ? [{ subject: fan, relation: "likes", object: liked, holds }]
      : [];
  }
  const person = personOf(phrase, setting);
  const subject = person ?? (phrase.kind === "thing" ? labelOf(phrase, setting) : undefined);
  if (!subject || isPointedAt(phrase)) return [];
  const isTrait = TRAITS.has(object.replace(/^an? /, "").split(" ")[0] ?? "");
  const isRoleOfPerson = complement !== undefined && isRole(complement) && endsCleanly(clause, setting);
  const isOwned = phrase.owner !== undefined && isConcrete(phrase);
  const isValue = /\d/.test(object) || complement?.kind === "name" || COLOURS.has(object);
  const isLasting = person
    ? isTrait ||
      isRoleOfPerson ||
      (setting.kind === "note" && complement?.owner !== undefined) ||
      (setting.kind === "note" && isValue && clause.links.length === 0)
    : IDENTIFIERS.has(phrase.head.singular)
      ? setting.kind === "note" || isValue || /^pass/.test(phrase.head.text)
      : (isOwned || setting.kind === "note") &&
        (isValue || isTrait || isRoleOfPerson || (setting.kind === "note" && complement?.determiner === "a"));
  return isLasting ? [{ subject, relation: "is", object, holds }] : [];
}

function isPointedAt(phrase: Phrase): boolean {
  return POINTING.has(phrase.determiner) || POINTING.has(phrase.owner ?? "");
}

function ownerOf({ owner }: Phrase, setting: Setting): string | undefined {
  if (owner === "my" || owner === "our") return setting.self;
  return owner === undefined || POINTING.has(owner) ? undefined : nameOrMe(owner, setting);
}

/** The wearer's things need no owner, so that "my keys" and "the keys" are one. Undefined if the owner is unclear. */
function labelOf(phrase: Phrase, setting: Setting): string | undefined {
  if (phrase.owner === undefined) return phrase.label;
  const owner = ownerOf(phrase, setting);
  if (owner === "me")
    return isRole(phrase) || /^(?:name|birthday)$/.test(phrase.label) ? `my ${phrase.label}` : phrase.label;
  return owner && `${owner}'s ${phrase.label}`;
}

/** Whether the parser read the clause to its end, so that no later word can change its sense. */
function endsCleanly(clause: Clause, setting: Setting): boolean {
  return endOf(clause, setting) === clause.end;
}

function endOf(clause: Clause, { tokens }: Setting): number {
  const end = tokens.findIndex(
    (token, at) => at >= clause.end && /^(?:mark|conjunction|subordinator)$/.test(token.class),
  );
  return end < 0 ? tokens.length : end;
}

/** Undefined if they could not be understood away from the conversation. */
function wordsAfterVerb(clause: Clause, setting: Setting): string | undefined {
  const end = endOf(clause, setting);
  const words = setting.tokens.slice(clause.afterVerb, end);
  const points = words.some(
    (token, at) =>
      POINTING.has(token.text) &&
      !/^(?:morning|afternoon|evening|week|weekend)$/.test(words[at + 1]?.text ?? ""),
  );
  const isCutShort = /^(?:determiner|possessive|auxiliary)$/.test(words.at(-1)?.class ?? "");
  return points || isCutShort || words.length > MAX_OBJECT_WORDS
    ? undefined
    : wordsOf(clause.afterVerb, end, setting);
}

/** As written, but from the wearer's side: Bo's "my bag" is "Bo's bag". */
function wordsOf(start: number, end: number, { tokens, self }: Setting): string {
  const words = tokens.slice(start, end).map((token, at) => {
    if (self !== "me" && token.text === "my") return `${self}'s`;
    if (self !== "me" && token.text === "me") return self;
    return start + at === 0 && !token.isPersonName ? token.text : token.written;
  });
  return words.join(" ").replace(/ (?='s\b|,)/g, "");
}
