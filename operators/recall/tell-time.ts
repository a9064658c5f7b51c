/** Code, not a model, says when, how many times and for how long. */
import { localTime, timeOfDayMs } from "../local-time.ts";
import { median, softmax, sum } from "../maths.ts";
import { HOUR_MS } from "./time-amounts.ts";
import { countIn, durationIn, sayDuration } from "./time-phrases.ts";
import { asksForADate, asksForUsualTime, logFitTo, type Plan } from "./understand.ts";
import { type Reading, readingOf } from "./verdict.ts";
import type { Mention, Testimony, Witness } from "./witness.ts";

/** Something that lasts is only mentioned now and then. */
const SAME_ACTIVITY_MS: number = 600_000;
/** A shorter cue is as long as its words, not as the thing that it tells of. */
const LEAST_TOLD_LENGTH_MS: number = 30_000;
const SIGHTING_CONFIDENCE: number = 0.9;
/** Neither is exact: a mention may be missed, and two occasions may run together. */
const ESTIMATE_CONFIDENCE: number = 0.6;

/** A start and a finish further apart than this are not of one occasion. */
const LONGEST_OCCASION_MS: number = 12 * HOUR_MS;

function occasionsOf(mentions: readonly Mention[], withinMs: number): Mention[] {
  const occasions: Mention[] = [];
  for (const mention of mentions) {
    const started = occasions.findLastIndex(({ edge }) => edge !== undefined);
    const start = occasions[started];
    const finishes =
      mention.edge === "end" &&
      start?.edge === "start" &&
      mention.startMs - start.startMs <= LONGEST_OCCASION_MS;
    if (finishes) occasions.length = started + 1;
    const open = occasions.at(-1);
    if (open && (finishes || mention.startMs - open.endMs <= withinMs)) {
      open.endMs = Math.max(open.endMs, mention.endMs);
      open.edge = mention.edge ?? open.edge;
    } else occasions.push({ ...mention });
  }
  return occasions;
}

/** Undefined if the question asks for something else, or its choices are not all of the kind asked for. */
export function tellTime(plan: Plan, witness: Witness, isSight: boolean): Testimony | undefined {
  const { intent, choices, choiceSpans } = plan;
  if (asksForUsualTime(plan) && !choices) {
    const occasions = occasionsOf(witness.mentions(), SAME_ACTIVITY_MS);
    const clock = new Date(median(occasions.map(({ startMs }) => timeOfDayMs(startMs))))
      .toISOString()
      .slice(11, 16);
    return estimate(plan, occasions, `At about ${clock}.`, 0, countIn);
  }
  if (intent.asks === "time" && !choices && (isSight || !asksForADate(plan))) {
    const { best, quote } = witness;
    const answer = `At ${localTime(best.startMs)}.${quote ? ` ${quote}` : ""}`;
    return { reading: { answer, choice: null, confidence: SIGHTING_CONFIDENCE } };
  }
  // A search of told text has weighed such choices already.
  if (choices && choiceSpans && isSight) {
    const fits = choiceSpans.map((span) => logFitTo(span, witness.best.startMs));
    return { reading: readingOf(choices, softmax(fits)) };
  }
  if (intent.asks === "count") {
    const occasions = occasionsOf(witness.mentions(), witness.sameOccasionMs);
    const answer = `${["Once", "Twice"][occasions.length - 1] ?? `${occasions.length} times`}.`;
    return estimate(plan, occasions, answer, occasions.length, countIn);
  }
  if (intent.asks !== "duration") return undefined;
  const mentions = witness.mentions();
  // One line says nothing of how long a thing took, unless in its words, so it is left to be quoted.
  if (
    !isSight &&
    new Set(mentions.map(({ startMs }) => startMs)).size < 2 &&
    sum(mentions.map(({ startMs, endMs }) => endMs - startMs)) < LEAST_TOLD_LENGTH_MS
  )
    return undefined;
  const all = occasionsOf(mentions, isSight ? witness.sameOccasionMs : SAME_ACTIVITY_MS);
  const isTotal =
    intent.order === "any" &&
    (Number.isFinite(plan.fromMs) || /\b(?:in total|altogether|how much time)\b/i.test(plan.question));
  const occasions = isTotal ? all : intent.order === "first" ? all.slice(0, 1) : all.slice(-1);
  const lengthMs = sum(occasions.map(({ startMs, endMs }) => endMs - startMs));
  return estimate(plan, occasions, `About ${sayDuration(lengthMs)}.`, lengthMs, durationIn);
}

function estimate(
  { choices }: Plan,
  occasions: readonly Mention[],
  answer: string,
  amount: number,
  amountIn: (choice: string) => number | undefined,
): Testimony | undefined {
  const grounds = {
    evidence: occasions.map(({ event }) => event).reverse(),
    lastSeenMs: occasions.at(-1)?.endMs ?? null,
  };
  if (!choices) return { reading: { answer, choice: null, confidence: ESTIMATE_CONFIDENCE }, grounds };
  const amounts = choices.map(amountIn);
  if (!amounts.every((offered) => offered !== undefined)) return undefined;
  const closeness = amounts.map((offered) => -4 * Math.abs(Math.log((offered + 1) / (amount + 1))));
  const reading: Reading = readingOf(choices, softmax(closeness));
  return { reading, grounds };
}
