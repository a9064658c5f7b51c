/** Finds the lasting facts that answer a question, as they stood at its moment. */
import type { Claim } from "../consolidate/extract.ts";
import { type Fact, factsFrom, type Sighted } from "../consolidate/facts.ts";
import { slotOf } from "../consolidate/graph-keys.ts";
import { timeOfDayMs } from "../local-time.ts";
import type { MemoryReader } from "../memory.ts";
import { contentWordsOf, keywordsOf } from "./keywords.ts";
import { DAY_MS } from "./time-amounts.ts";
import type { TimeSpan } from "./time-phrases.ts";
import type { Plan } from "./understand.ts";

const MAX_TOPICS: number = 24;
const MAX_CLAIMS_PER_TOPIC: number = 512;
const MAX_FACTS: number = 8;
const ABOUT_ME: RegExp = /\b(?:i|we|my|our)\b/i;

/** They say what kind of fact is wanted, and not what it is about. */
const INTENT_STEMS: ReadonlySet<string> = new Set(
  keywordsOf(`promise plan agree intend need supposed meant say said tell told going to-do like love enjoy prefer
    favourite favorite dislike hate habit routine usual especially really thing things don doesn didn`),
);

function relationsFor({ intent, sought, question }: Plan): Claim["relation"][] {
  if (intent.asks === "promise") return ["will"];
  if (intent.asks === "habit")
    return /\b(?:like|love|enjoy|prefer|favou?rite|dislike|hate)/i.test(question)
      ? ["likes"]
      : ["does", "likes"];
  if (sought) return ["is at"];
  return intent.asks === "other" && /^(?:what|who|which)(?:'s| is| are)\b/i.test(intent.rest) ? ["is"] : [];
}

/** Only those that still stood. The likeliest answer comes first. */
export function recallFacts(memory: Pick<MemoryReader, "claimsOn">, plan: Plan): Fact[] {
  const relations = relationsFor(plan);
  if (relations.length === 0) return [];
  const { intent, choices = [], fromMs, toMs, hours } = plan;
  const asked = keywordsOf(intent.rest).filter((stem) => !INTENT_STEMS.has(stem));
  const isAboutMe = ABOUT_ME.test(intent.rest);
  const subjects = [...(isAboutMe ? ["me", "someone"] : []), ...contentWordsOf(intent.rest)].slice(
    0,
    MAX_TOPICS,
  );

  const claims = new Map<string, Sighted>();
  const gather = (topics: readonly string[]): void => {
    for (const topic of [...new Set(topics)].slice(0, MAX_TOPICS)) {
      for (const found of memory.claimsOn(topic, MAX_CLAIMS_PER_TOPIC, toMs))
        if (relations.includes(found.claim.relation) && isInHours(found, hours))
          claims.set(JSON.stringify(found), found);
    }
  };
  gather(subjects.flatMap((subject) => relations.map((relation) => slotOf({ subject, relation }))));
  gather([...asked, ...choices.flatMap(keywordsOf)]);
  const current = factsFrom([...claims.values()]).filter(
    (fact) => fact.supersededMs === null && fact.lastMs >= fromMs,
  );

  if (relations[0] === "is at" || relations[0] === "is") {
    return factOfThing(current, plan.sought ? keywordsOf(plan.sought) : asked);
  }
  return factsOfPerson(current, plan, asked, relations[0] === "likes");
}

/** Only what was seen done has an hour. */
function isInHours({ claim, timeMs }: Sighted, hours: TimeSpan | undefined): boolean {
  if (!hours || claim.relation !== "does" || claim.isHabit) return true;
  const sinceStartMs = (timeOfDayMs(timeMs) - timeOfDayMs(hours.fromMs) + DAY_MS) % DAY_MS;
  return sinceStartMs < hours.toMs - hours.fromMs;
}

/** "The spare key" answers "the key", but "the red mug" does not answer "the blue mug". */
function factOfThing(facts: readonly Fact[], sought: readonly string[]): Fact[] {
  const about = (fact: Fact): string[] => keywordsOf(fact.subject);
  const matching = facts.filter(
    (fact) => sought.length > 0 && sought.every((stem) => about(fact).includes(stem)),
  );
  return matching.sort((a, b) => about(a).length - about(b).length || b.lastMs - a.lastMs).slice(0, 1);
}

/** A liking need share no word with the question: "coffee" answers "What does Bo like to drink?". */
function factsOfPerson(
  current: readonly Fact[],
  plan: Plan,
  asked: readonly string[],
  isLiking: boolean,
): Fact[] {
  const { intent } = plan;
  const isAboutMe = ABOUT_ME.test(intent.rest);
  const named = new Set(
    current
      .map(({ subject }) => subject)
      .filter((subject) => keywordsOf(subject).some((stem) => asked.includes(stem))),
  );
  const isOwn = ({ subject }: Fact): boolean => {
    if (/^who\b/i.test(intent.rest)) return true;
    // In "What did I promise Ana?", the one who acts comes first.
    const actsFirst = /^(?:\S+ ){1,3}(?:i|we|my|our)\b/i.test(intent.rest) || named.size === 0;
    return isAboutMe && actsFirst ? subject === "me" || subject === "someone" : named.has(subject);
  };
  const isNegative = /\b(?:not|never|dislikes?|hates?)\b|n't\b/i.test(plan.question);
  const isYesOrNo = /^(?:do|does|did|will|is|am|are)\b/i.test(intent.rest);
  const topicOf = (fact: Fact): string[] => asked.filter((stem) => !keywordsOf(fact.subject).includes(stem));
  const overlapOf = (fact: Fact): number => {
    const said = keywordsOf(`${fact.object} ${fact.quote}`);
    return topicOf(fact).filter((stem) => said.includes(stem)).length;
  };
  const worthOf = (fact: Fact): number => (intent.asks === "habit" ? fact.support + fact.confidence : 0);
  const fitting = current.filter((fact) => isOwn(fact) && (isYesOrNo || fact.holds !== isNegative));
  const most = Math.max(0, ...fitting.map(overlapOf));
  return fitting
    .filter((fact) => overlapOf(fact) === most && (most > 0 || topicOf(fact).length === 0 || isLiking))
    .sort((a, b) => worthOf(b) - worthOf(a) || b.lastMs - a.lastMs)
    .slice(0, MAX_FACTS);
}
