/** The semantic graph: claims folded in time order into facts. Support and confidence follow EM²Mem. */
import { stemmer } from "stemmer";
import type { Claim } from "./claims.ts";
import { ALWAYS_PLURAL, capitalised, thirdPersonOf } from "./grammar-words.ts";

export interface Sighted {
  claim: Omit<Claim, "line">;
  eventId: string;
  timeMs: number;
  quote: string;
  isNote: boolean;
}

export interface Fact extends Pick<Claim, "subject" | "relation" | "object" | "holds"> {
  /** The events that state it, or the occasions on which it was seen done. */
  support: number;
  confidence: number;
  /** Event ids, newest first. */
  evidence: string[];
  firstMs: number;
  lastMs: number;
  /** The newest. */
  quote: string;
  /** When it was first contradicted. */
  supersededMs: number | null;
}

const MAX_EVIDENCE: number = 8;
const OCCASION_GAP_MS: number = 10 * 60_000;
const MIN_OCCASIONS: number = 3;
const NOTE_BONUS: number = 0.2;

/** Sightings of one claim with no contradiction between them, oldest first. */
interface Run {
  sightings: Sighted[];
  supersededMs: number | null;
}

/** Oldest first, whatever the order of `sighted`. A superseded fact is returned too. */
export function factsFrom(sighted: readonly Sighted[]): Fact[] {
  const keyOf = memoised(stemsOf);
  const runs: Run[] = [];
  const standing = new Map<string, Run>();
  /** For each one-valued slot, the last run to fill it. */
  const fillers = new Map<string, Run>();
  for (const sighting of sighted.toSorted(byTime)) {
    const { subject, relation, object, holds } = sighting.claim;
    const supersede = (old: Run | undefined): void => {
      if (old) old.supersededMs ??= sighting.timeMs;
    };
    const topic = `${relation}\n${keyOf(subject)}`;
    const key = `${topic}\n${keyOf(object)}`;
    let run = standing.get(key);
    if (!run || run.supersededMs !== null || run.sightings[0]?.claim.holds !== holds) {
      supersede(run);
      run = { sightings: [], supersededMs: null };
      runs.push(run);
      standing.set(key, run);
    }
    run.sightings.push(sighting);
    if (holds && (relation === "is at" || relation === "is")) {
      // "Ana is a nurse" does not end "Ana is my sister".
      const slot = relation === "is" && /^(?:my|our|\S+'s) /.test(object) ? `${topic}\ntie` : topic;
      if (fillers.get(slot) !== run) supersede(fillers.get(slot));
      fillers.set(slot, run);
    }
  }
  return runs.flatMap((run) => factOf(run) ?? []);
}

/** At the same moment, a note has the last word. The rest only makes the order total. */
function byTime(a: Sighted, b: Sighted): number {
  const order = a.timeMs - b.timeMs || Number(a.isNote) - Number(b.isNote);
  if (order !== 0) return order;
  const [first, second] = [a, b].map(({ eventId, claim, quote }) =>
    [eventId, claim.subject, claim.relation, claim.object, claim.holds, quote].join("\n"),
  ) as [string, string];
  return first < second ? -1 : Number(first > second);
}

/** Prepositions stay, since "under the mat" is not "on the mat". */
function stemsOf(label: string): string {
  const words = label.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const telling = words.filter(
    (word, at) => at === words.length - 1 || !/^(?:an?|the|some|my|this|that)$/.test(word),
  );
  return telling.map((word) => (word === "inside" ? "in" : stemmer(word))).join(" ");
}

function memoised(compute: (text: string) => string): (text: string) => string {
  const results = new Map<string, string>();
  return (text: string): string => {
    const result = results.get(text) ?? compute(text);
    results.set(text, result);
    return result;
  };
}

function factOf({ sightings, supersededMs }: Run): Fact | undefined {
  const isObserved = ({ claim }: Sighted): boolean => claim.relation === "does" && !claim.isHabit;
  const stated = sightings.filter((sighting) => !isObserved(sighting));
  const occasions = occasionsOf(sightings.filter(isObserved));
  if (stated.length === 0 && occasions.length < MIN_OCCASIONS) return undefined;
  const counted = new Set([...stated, ...occasions]);
  const eventIds = new Set(sightings.flatMap((one) => (counted.has(one) ? [one.eventId] : [])).reverse());
  const newest = sightings.at(-1) as Sighted;
  const { subject, relation, object, holds } = newest.claim;
  return {
    subject,
    relation,
    object,
    holds,
    support: eventIds.size,
    confidence:
      0.45 + 0.04 * Math.min(eventIds.size, 8) + (sightings.some((one) => one.isNote) ? NOTE_BONUS : 0),
    evidence: [...eventIds].slice(0, MAX_EVIDENCE),
    firstMs: (sightings[0] as Sighted).timeMs,
    lastMs: newest.timeMs,
    quote: newest.quote,
    supersededMs,
  };
}

/** The last sighting of each occasion. A long meal is one, however often the cup is lifted. */
function occasionsOf(sightings: readonly Sighted[]): Sighted[] {
  return sightings.filter(
    ({ timeMs }, at) => (sightings[at + 1]?.timeMs ?? Infinity) - timeMs >= OCCASION_GAP_MS,
  );
}

/** A plain sentence, for an answer or a prompt. */
export function sayFact({ subject, relation, object, holds }: Omit<Claim, "line">): string {
  const isMe = subject === "me";
  const isThing = (relation === "is" || relation === "is at") && !/^(?:\p{Lu}|my |someone\b)/u.test(subject);
  const who = isMe ? "I" : isThing ? `The ${subject}` : capitalised(subject);
  const inflected = (verb: string): string => {
    if (!holds) return `${isMe ? "do" : "does"} not ${verb}`;
    return isMe ? verb : thirdPersonOf(verb);
  };
  const not = holds ? "" : " not";
  switch (relation) {
    case "likes":
      return `${who} ${inflected("like")} ${object}.`;
    case "has":
      return `${who} ${inflected("have")} ${object}.`;
    case "will":
      return `${who} will${not} ${object}.`;
    case "does":
      return `${who} ${holds && !/\bevery\b/.test(object) ? "often " : ""}${object.replace(/^\S+/, inflected)}.`;
    default:
      return `${who} ${isMe ? "am" : ALWAYS_PLURAL.has(subject.split(" ").at(-1) ?? "") ? "are" : "is"}${not} ${object}.`;
  }
}
