/** Works out what a question is about, and which stretch of time it means. */
import { type ParsedQuestion, parseLookup, parseQuestion } from "./parse-question.ts";
import { type TimeIntent, timeIntentOf } from "./time-intent.ts";
import { findTimePhrase, type TimeSpan } from "./time-phrases.ts";
import type { Question } from "./verdict.ts";

export interface Plan extends Question {
  intent: TimeIntent;
  /** The question without its time phrase. */
  timeless: string;
  parsed: ParsedQuestion;
  /** Set to the thing, if the question is where it is or was left, and not where it was bought or used. */
  sought: string | undefined;
  /** The words that named the span or the hours. */
  timePhrase: string | undefined;
  /** For a habit: the part of any day that it is asked about. */
  hours: TimeSpan | undefined;
  /** Evidence must lie from here to `toMs`, which is never past `untilMs`. */
  fromMs: number;
  toMs: number;
  /** Of like evidence, the nearest to this moment is the likeliest. */
  nearMs: number;
  /** Set once the event that the question is "before" or "after" has been found. */
  isAnchored: boolean;
  /** Set if every choice is a time. */
  choiceSpans: TimeSpan[] | undefined;
}

/** In "What did I plan for tonight?" the time is that of the thing planned, not of the planning. */
const LOOKS_AHEAD: RegExp = /\b(?:will|shall|should|going to|tomorrow)\b|'ll\b/i;
const IN_PAST: RegExp = /\b(?:did|was|were|had|has|have|been|\w{2,}ed)\b|^who\b|^summar|\brecap\b/i;

const ASKS_FOR_A_PLACING: RegExp =
  /^where(?:'s| is| are| was| were)\b|\b(?:leave|left|put|keep|kept|placed?|see|saw|seen|park(?:ed)?|stored?|hid(?:e|den)?|drop(?:ped)?|set|find)\b/i;

/** With `takesTime` false, a time phrase is part of the topic, as in "Who said that it is on Friday?". */
export function understand(asked: Question, takesTime: boolean = !asked.isLookup): Plan {
  const { question, choices, untilMs, nowMs, sinceMs = Number.NEGATIVE_INFINITY } = asked;
  // A name is no question: the "morning paper" and the "first prize" are wherever they are now.
  const intent: TimeIntent = asked.isLookup
    ? { asks: "other", order: "any", rest: question }
    : timeIntentOf(question);
  const found = takesTime ? findTimePhrase(intent.rest, nowMs) : undefined;
  const isHabit = intent.asks === "habit";
  const phrase = found && (isHabit || isWhenItHappened(found.span, intent, asked)) ? found : undefined;
  const span = isHabit ? undefined : phrase?.span;
  const timeless = phrase ? question.replace(phrase.phrase, "") : question;
  const parsed = asked.isLookup ? parseLookup(timeless) : parseQuestion(timeless);
  const toMs = Math.min(span?.toMs ?? untilMs, untilMs);
  const spans = choices?.map((choice) => timeChoice(choice, nowMs));
  return {
    ...asked,
    intent: phrase ? { ...intent, rest: phrase.rest } : intent,
    timeless,
    parsed,
    sought: ASKS_FOR_A_PLACING.test(intent.rest) ? parsed.whereIs : undefined,
    timePhrase: phrase?.phrase,
    hours: isHabit ? phrase?.span : undefined,
    fromMs: Math.max(span?.fromMs ?? sinceMs, sinceMs),
    toMs,
    nearMs: Math.min(toMs, nowMs),
    isAnchored: false,
    choiceSpans: spans?.every((each) => each !== undefined) ? spans : undefined,
  };
}

function isWhenItHappened(
  { fromMs, toMs }: TimeSpan,
  intent: TimeIntent,
  { question, nowMs }: Question,
): boolean {
  if (fromMs > nowMs || LOOKS_AHEAD.test(question)) return false;
  const isAboutPlans = intent.asks === "promise" && /\b(?:for|to)\b/i.test(question);
  return toMs <= nowMs || (IN_PAST.test(question) && !isAboutPlans);
}

/** "When is the meeting?" asks what was said of it, and not when that was said. */
export function asksForADate(plan: Plan): boolean {
  return (
    !asksForUsualTime(plan) &&
    /^(?:when|(?:at )?what (?:time|day|date)|which day)(?:'s| is| are| will| does| do| should)\b/i.test(
      plan.question,
    )
  );
}

export function asksForUsualTime({ intent, question }: Plan): boolean {
  return intent.asks === "time" && /\b(?:usually|normally|typically|generally|tend to)\b/i.test(question);
}

/** The plan for the rest of the question, on one side of the event that it names. */
export function anchoredAt(plan: Plan, anchor: NonNullable<TimeIntent["anchor"]>, at: TimeSpan): Plan {
  const rest = understand({ ...plan, question: anchor.rest });
  // A note has no length, so "before" must end short of it.
  const side =
    anchor.side === "before"
      ? {
          fromMs: Math.max(plan.fromMs, rest.fromMs),
          toMs: Math.min(rest.toMs, at.fromMs, at.toMs - 1),
          nearMs: at.fromMs,
        }
      : { fromMs: Math.max(plan.fromMs, rest.fromMs, at.toMs + 1), nearMs: at.toMs };
  const asks = rest.intent.asks === "summary" ? "other" : rest.intent.asks;
  return { ...rest, ...side, intent: { ...rest.intent, asks }, question: plan.question, isAnchored: true };
}

const MAX_OTHER_WORDS: number = 2;

function timeChoice(choice: string, nowMs: number): TimeSpan | undefined {
  const phrase = findTimePhrase(choice, nowMs);
  return phrase && (phrase.rest.match(/\p{L}+/gu)?.length ?? 0) <= MAX_OTHER_WORDS ? phrase.span : undefined;
}

/** Keeps an event in the running when no choice's time fits it. */
const LEAST_FIT: number = 0.05;

/** About 0 inside a span, and lower with the distance from it. */
export function logFitTo({ fromMs, toMs }: TimeSpan, timeMs: number): number {
  const outsideMs = Math.max(fromMs - timeMs, timeMs - toMs, 0);
  return Math.log(
    LEAST_FIT + (outsideMs === 0 ? 1 : 0.5 / (1 + (4 * outsideMs) / Math.max(toMs - fromMs, 1)) ** 2),
  );
}
