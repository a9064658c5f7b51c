/** Sorts noun phrases into people, places and things that one could point at. */
import { type Phrase, TITLES } from "./grammar-phrases.ts";
import { wordOf, wordSet } from "./grammar-words.ts";

/** Whose words these are. */
export interface Voice {
  /** Who "I" is: "me", "someone" or a name. */
  self: string;
  /** In lower case. */
  wearer: string | undefined;
}

const PERSONS: ReadonlySet<string> = wordSet(
  `person people man woman boy girl child kid baby guy lady friend mother father mum mom dad sister brother wife husband
  son daughter neighbour neighbor colleague boss partner girlfriend boyfriend`,
);
const PLACES: ReadonlySet<string> = wordSet(
  `kitchen bedroom bathroom restroom room hall hallway corridor foyer lobby office garage garden yard backyard courtyard
  balcony terrace porch patio basement attic workshop studio lab laboratory classroom library gym park street road shop
  store supermarket market mall restaurant cafe café canteen cafeteria station airport hospital pharmacy school
  warehouse beach playground elevator hotel museum cinema`,
);
const BODY: ReadonlySet<string> = wordSet(
  "hand head eye face arm leg foot finger thumb body shoulder mouth nose ear neck knee wrist palm chin lap waist",
);
const ABSTRACT: ReadonlySet<string> = wordSet(
  `thing stuff item object one way time moment while second minute hour day week weekend month year morning afternoon
  evening night noon am pm o'clock left right front back side top bottom middle center centre end direction position
  place spot area part bit lot kind sort type look glance step turn try break rest chance idea question problem issue
  point reason matter case fact sense feeling thought opinion impression mind choice need use fun trouble order
  meaning difference example situation experience effect result process plan view scene image video frame background
  foreground surroundings surrounding distance content detail attention gaze mood word sound half total course
  sip bite clue best future`,
);
const ABSTRACT_ENDING: RegExp = /.{3}(?:ness|ity|ism|ship|[ae]nce|[st]ion)$/;
const CONCRETE_DESPITE_ENDING: ReadonlySet<string> = wordSet(
  "television medication decoration appliance lotion prescription licence workstation",
);

export function isRole(phrase: Phrase): boolean {
  return (
    phrase.kind === "thing" && (PERSONS.has(phrase.head.singular) || wordOf(phrase.head.singular).isRole)
  );
}

export function isPlace(phrase: Phrase): boolean {
  return phrase.kind === "thing" && PLACES.has(phrase.head.singular);
}

/** Names something in particular: a thing, a place or a role. */
export function isConcrete(phrase: Phrase): boolean {
  const noun = phrase.head.singular;
  if (
    phrase.kind !== "thing" ||
    !/^\p{L}./u.test(phrase.label) ||
    /^\P{L}/u.test(noun) ||
    ABSTRACT.has(noun) ||
    BODY.has(noun)
  )
    return false;
  return !ABSTRACT_ENDING.test(noun) || PLACES.has(noun) || CONCRETE_DESPITE_ENDING.has(noun);
}

export function isObject(phrase: Phrase): boolean {
  return isConcrete(phrase) && !isRole(phrase) && !isPlace(phrase);
}

export function nameOrMe(name: string, voice: Voice): string {
  return name.toLowerCase() === voice.wearer ? "me" : name;
}

/** "me", "someone" or a name, if the phrase says which person it means. */
export function personOf(phrase: Phrase, voice: Voice): string | undefined {
  if (phrase.kind === "pronoun")
    return phrase.label === "i" || phrase.label === "me" ? voice.self : undefined;
  const { head } = phrase;
  const isPerson =
    phrase.kind === "name" &&
    (head.isPersonName || !head.isKnown || TITLES.has(phrase.label.split(" ", 1).join().toLowerCase()));
  return isPerson ? nameOrMe(phrase.label, voice) : undefined;
}
