/** Reads an event's lines for the episodic and semantic graphs, by grammar: a small model is too slow and unreliable. */
import { labelsIn, type Line as TimedLine } from "../lines.ts";
import { type Claim, isPlan, statementsOf } from "./claims.ts";
import { isObject, isPlace, isRole, nameOrMe, personOf, type Voice } from "./extract-nouns.ts";
import { type Clause, clausesOf } from "./grammar-clauses.ts";
import type { Phrase } from "./grammar-phrases.ts";
import { type Sentence, sentencesOf } from "./grammar-sentences.ts";
import { capitalised, wordSet } from "./grammar-words.ts";
import { nodeOf, relationOf, type Triple, triplesOf } from "./relations.ts";

export type { Claim, Triple };

export type Line = Pick<TimedLine, "kind" | "speaker" | "text">;

/** Each list has its most salient item first. */
export interface Extracted {
  /** Such as "pick up phone". */
  actions: string[];
  objects: string[];
  /** Names, with every speaker's. */
  people: string[];
  place: string | null;
  triples: Triple[];
  claims: Claim[];
  /** The indexes of speech and notes that are plans, promises or placements. */
  keyLines: number[];
}

export const MAX_ITEMS: Readonly<Record<Exclude<keyof Extracted, "place">, number>> = {
  actions: 12,
  objects: 16,
  people: 12,
  triples: 24,
  claims: 16,
  keyLines: 8,
};

/** A note was meant to be remembered, a description may be invented, and speech is often of things far away. */
const WEIGHT_OF_KIND: Readonly<Record<Line["kind"], number>> = {
  note: 4,
  caption: 2,
  description: 1.5,
  detection: 1.5,
  speech: 1,
};

const STATES: ReadonlySet<string> = wordSet(
  "be have do see seem appear think know feel want like love hate need mean continue start begin let show",
);
const DOUBTS: ReadonlySet<string> = wordSet(
  "if unless whether suppose supposing imagine assuming pretend maybe perhaps probably possibly might",
);
const QUESTION_OPENING: RegExp =
  /^(?:(?:am|is|are|was|were|do|does|did|will|shall|would|can|could|should)(?: not)? (?!forget|not)|(?:have|has) (?:i|you|we|he|she|they) |(?:what|who|why|how|which|where) |when (?:is|are|was|do|does|did|will) )/;

/** Adds up the salience of each distinct item. Ties stay in the order of first mention. */
class Tally<Item> {
  private readonly entries: Map<string, { item: Item; weight: number }> = new Map();

  add(key: string, item: Item, weight: number): void {
    this.entries.set(key, { item, weight: weight + (this.entries.get(key)?.weight ?? 0) });
  }

  best(count: number): Item[] {
    const ranked = [...this.entries.values()].sort((a, b) => b.weight - a.weight);
    return ranked.slice(0, count).map(({ item }) => item);
  }
}

type Tallies = { [List in keyof typeof MAX_ITEMS]: Tally<Extracted[List][number]> } & {
  places: Tally<string>;
};

export function extract(lines: readonly Line[], wearer: string | undefined): Extracted {
  const found: Tallies = {
    actions: new Tally(),
    objects: new Tally(),
    people: new Tally(),
    places: new Tally(),
    triples: new Tally(),
    claims: new Tally(),
    keyLines: new Tally(),
  };
  const names = new Set([wearer, ...lines.map((line) => line.speaker)].flatMap((name) => name?.trim() || []));
  for (const [index, { kind, speaker, text }] of lines.entries()) {
    if (kind === "detection") {
      for (const label of labelsIn({ text })) found.objects.add(label, label, WEIGHT_OF_KIND[kind]);
      continue;
    }
    const name = capitalised(speaker?.trim() ?? "");
    if (name) found.people.add(name.toLowerCase(), name, WEIGHT_OF_KIND.note);
    const voice: Voice = { self: "me", wearer: wearer?.trim().toLowerCase() };
    if (kind === "speech") voice.self = name ? nameOrMe(name, voice) : "someone";
    for (const sentence of sentencesOf(text, names)) {
      const clauses = clausesOf(sentence.tokens);
      const isQuestion = asks(sentence, kind);
      for (const clause of clauses) {
        tallyMentions(found, clause, kind, voice);
        tallyDeeds(found, clause, kind, voice, isQuestion);
      }
      const isDoubted =
        sentence.tokens.some((token) => DOUBTS.has(token.text)) || /\.\.|…/.test(sentence.ending);
      if (kind === "description" || isQuestion || isDoubted) continue;
      const setting = { self: voice.self, wearer: voice.wearer, kind, tokens: sentence.tokens };
      for (const clause of clauses) {
        const statements = statementsOf(clause, setting);
        for (const statement of statements) {
          const isRepeatable = statement.relation === "does" && !statement.isHabit;
          const key = Object.values(statement).join("\n");
          found.claims.add(
            key,
            { ...statement, line: index },
            WEIGHT_OF_KIND[kind] * (isRepeatable ? 0.1 : 1),
          );
        }
        const isStated = statements.some(({ relation }) => relation === "will" || relation === "is at");
        if (kind !== "caption" && (isStated || isPlan(clause, setting)))
          found.keyLines.add(String(index), index, WEIGHT_OF_KIND[kind] * (isStated ? 2 : 1));
      }
    }
  }
  return {
    actions: found.actions.best(MAX_ITEMS.actions),
    objects: found.objects.best(MAX_ITEMS.objects),
    people: found.people.best(MAX_ITEMS.people),
    place: found.places.best(1)[0] ?? null,
    triples: found.triples.best(MAX_ITEMS.triples),
    claims: found.claims.best(MAX_ITEMS.claims),
    keyLines: found.keyLines.best(MAX_ITEMS.keyLines),
  };
}

/** Transcripts often lack the question mark. */
function asks({ tokens, ending }: Sentence, kind: Line["kind"]): boolean {
  if (/[?？]/.test(ending)) return true;
  const opening = tokens.slice(0, 4).map((token) => token.text);
  const isOrder = kind !== "speech" && opening[0] === "do" && opening[1] !== "i";
  return !isOrder && QUESTION_OPENING.test(opening.join(" "));
}

function phrasesOf(clause: Clause): Phrase[] {
  return [...clause.subjects, ...clause.objects, ...clause.links.map((link) => link.phrase)];
}

/** In speech, a word with no determiner that no verb acts on is as likely an exclamation or a quality. */
function isMentioned(phrase: Phrase, clause: Clause, kind: Line["kind"]): boolean {
  const isBare = phrase.determiner === "" && phrase.owner === undefined;
  const isActedOn = clause.verb !== "" && clause.verb !== "be" && clause.objects.includes(phrase);
  return isObject(phrase) && (kind !== "speech" || !isBare || isActedOn);
}

function tallyMentions(found: Tallies, clause: Clause, kind: Line["kind"], voice: Voice): void {
  const weight = WEIGHT_OF_KIND[kind];
  for (const phrase of phrasesOf(clause)) {
    if (isMentioned(phrase, clause, kind))
      found.objects.add(phrase.label, phrase.label, weight * (clause.objects.includes(phrase) ? 1.5 : 1));
    // Talk is full of brands and titles that look like names.
    const isSure = kind !== "speech" || phrase.head.isPersonName;
    const owner = /^\p{Lu}/u.test(phrase.owner ?? "") ? nameOrMe(phrase.owner ?? "", voice) : undefined;
    const name = phrase.kind === "name" && isSure ? personOf(phrase, voice) : owner;
    if (name && name !== "me") found.people.add(name.toLowerCase(), name, weight);
  }
  if (kind === "speech" || kind === "note") return;
  const isEntered = /^(?:enter|reach|see)$/.test(clause.verb);
  const isWithin = (preposition: string): boolean =>
    /^(?:in|inside|into|through|along)$/.test(preposition) ||
    (/^(?:at|on|to)$/.test(preposition) && relationOf(clause.verb) === undefined);
  const reached = clause.links.filter((link) => isWithin(link.preposition)).map((link) => link.phrase);
  for (const place of [...reached, ...(isEntered ? clause.objects : [])].filter(isPlace))
    found.places.add(place.label, place.label, weight);
}

function tallyDeeds(
  found: Tallies,
  clause: Clause,
  kind: Line["kind"],
  voice: Voice,
  isQuestion: boolean,
): void {
  const weight = WEIGHT_OF_KIND[kind];
  const addTriple = (triple: Triple): void => {
    if (triple.subject !== triple.object) found.triples.add(Object.values(triple).join("\n"), triple, weight);
  };
  if (kind === "speech") {
    const relation = isQuestion ? "ask about" : "say about";
    for (const phrase of phrasesOf(clause).filter((phrase) => isMentioned(phrase, clause, kind)))
      addTriple({ subject: voice.self.toLowerCase(), relation, object: phrase.label });
  }
  const hasHappened =
    clause.mood === "past" ||
    ((kind === "caption" || kind === "description") && /^(?:present|ongoing)$/.test(clause.mood));
  if (!hasHappened || isQuestion || clause.isNegated || clause.verb === "") return;
  if (kind === "speech" && !clause.isMain) return;
  const isOwn = kind !== "speech" && (clause.subjects.length === 0 || clause.subjects[0]?.label === "we");
  const doers = clause.subjects.filter((subject) => subject.kind !== "thing" || isRole(subject));
  const actors = isOwn ? ["me"] : doers.flatMap((doer) => nodeOf(doer, voice) ?? []);
  triplesOf(clause, actors, voice).forEach(addTriple);
  if (kind === "speech" || STATES.has(clause.verb) || !(isOwn || doers.length > 0)) return;
  const thing = clause.objects.find(isObject);
  const action = [clause.verb, clause.particle, thing?.label].filter(Boolean).join(" ");
  found.actions.add(action, action, weight * (thing ? 1 : 0.2));
}
