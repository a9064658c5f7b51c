/** The episodic graph's edges. The closed set of relations is EM²Mem's; reading them off verbs is our adaptation. */
import { isObject, isPlace, isRole, personOf, type Voice } from "./extract-nouns.ts";
import type { Clause } from "./grammar-clauses.ts";
import type { Phrase } from "./grammar-phrases.ts";
import { wordSet } from "./grammar-words.ts";

/** Labels are in lower case and singular, with no determiner. The wearer is "me". */
export interface Triple {
  subject: string;
  relation: string;
  object: string;
}

const PLACING: string =
  "put place leave set lay hang store stash hide park drop keep throw toss tuck insert stick";
export const PLACING_VERBS: ReadonlySet<string> = wordSet(PLACING);
export const PLACE_PREPOSITIONS: ReadonlySet<string> = new Set([
  ...wordSet("in into inside on onto at under underneath beneath behind beside near above below by"),
  ...["next to", "in front of", "on top of"],
]);

const RELATION_OF_VERB: ReadonlyMap<string, string> = new Map(
  Object.entries({
    hold: "hold carry grab grasp grip pick lift take get fetch catch receive remove wear",
    inspect: "look glance watch check inspect examine read stare observe study gaze",
    move: `move push pull drag slide bring shift flip rotate ${PLACING}`,
    organize: "organize organise arrange tidy sort pack fold stack",
    assemble: "assemble build install attach connect mount fix repair screw",
    "hand to": "hand give pass lend return",
    "write on": "write draw sign",
    "ask about": "ask",
    "say about": "say tell mention reply answer",
    discuss: "discuss talk chat speak",
    explain: "explain describe introduce",
    confirm: "confirm agree",
    offer: "offer",
    invite: "invite",
    use: `use open close press tap touch turn switch plug unplug charge operate control adjust play eat drink cut chop
      stir pour cook wash rinse wipe clean sweep peel tear unpack type scroll swipe click fill shake lock unlock ride`,
  }).flatMap(([relation, verbs]) => [...wordSet(verbs)].map((verb) => [verb, relation] as const)),
);

/** The prepositions by which a relation reaches its object, as "look" does by "at". */
const OBJECT_PREPOSITIONS: Readonly<Record<string, RegExp>> = {
  inspect: /^(?:at|into|through)$/,
  use: /^(?:on|with)$/,
  "write on": /^(?:on|in)$/,
  "ask about": /^(?:about|for)$/,
  "say about": /^about$/,
  discuss: /^(?:about|with|to)$/,
  explain: /^to$/,
};

export function relationOf(verb: string): string | undefined {
  return RELATION_OF_VERB.get(verb);
}

/** For a clause that tells what happened. `actors` are labels. */
export function triplesOf(clause: Clause, actors: readonly string[], voice: Voice): Triple[] {
  const triples: Triple[] = [];
  const add = (subjects: readonly string[], relation: string, objects: readonly string[]): void => {
    for (const subject of subjects) for (const object of objects) triples.push({ subject, relation, object });
  };
  const linked = (preposition: RegExp): Phrase[] =>
    clause.links.filter((link) => preposition.test(link.preposition)).map((link) => link.phrase);
  const labels = (phrases: readonly Phrase[]): string[] =>
    phrases.flatMap((phrase) => nodeOf(phrase, voice) ?? []);
  const relation = relationOf(clause.verb);
  const things = labels(clause.objects.filter(isObject));

  if (relation === "hand to") {
    const takers = labels(linked(/^to$/).filter((phrase) => phrase.kind !== "thing" || isRole(phrase)));
    add([...actors, ...things], relation, takers);
    if (takers.length > 0) add(actors, "hold", things);
  } else if (relation) {
    const preposition = OBJECT_PREPOSITIONS[relation];
    const isDirect = relation !== "write on" && relation !== "ask about" && relation !== "say about";
    add(
      actors,
      relation,
      labels([...(isDirect ? clause.objects : []), ...(preposition ? linked(preposition) : [])]),
    );
  }
  if (relation === "hold") add(things, "take from", labels(linked(/^(?:from|out of|off)$/)));
  if (PLACING_VERBS.has(clause.verb) || clause.verb === "plug" || clause.verb === "pour") {
    add(things, "fit into", labels(linked(/^(?:in|into|inside)$/)));
    add(things, "place on", labels(linked(/^(?:on|onto|on top of)$/)));
  }
  // In "I see a woman in a kitchen" it is she who is there.
  const present = clause.verb === "see" ? labels(clause.objects) : actors;
  add(present, "occurs in", labels(linked(/^(?:in|at|inside)$/).filter(isPlace)));
  return triples;
}

export function nodeOf(phrase: Phrase, voice: Voice): string | undefined {
  const isThing = isObject(phrase) || isPlace(phrase) || isRole(phrase);
  return isThing ? phrase.label : personOf(phrase, voice)?.toLowerCase();
}
