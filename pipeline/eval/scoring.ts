import { distanceM, type Vec3 } from "../../operators/locate/geometry.ts";
import { median as exactMedian } from "../../operators/maths.ts";
import type { Answer } from "../protocol/replies.ts";
import { type Calibration, calibrationOf } from "./calibration.ts";
import { type Interval, percentOf, wilsonInterval } from "./intervals.ts";
import type { Key } from "./question-file.ts";

export interface Outcome {
  id: string;
  dimension: string;
  answerable: boolean;
  found: boolean;
  answer: string;
  right: boolean;
  confidence: number;
  /** Whether the same model, shown nothing, picks the right choice. Null without choices. */
  blindRight: boolean | null;
  /** Of the first evidence entry that overlaps the labelled span, from 1. */
  evidenceRank: number | null;
  /** If a position is labelled. */
  position?: Placing;
  tookMs: number;
  /** The same question without its choices, if that was asked. */
  free?: { answer: string; right: boolean; tookMs: number };
}

/** How an answer's position compares with the labelled one. */
export interface Placing {
  /** Null if the answer has no position. */
  errorM: number | null;
  right: boolean;
}

export interface Share {
  count: number;
  of: number;
  percent: number | null;
  /** Wilson's 95% interval, in percent. */
  interval: Interval | null;
}

export interface Scores {
  accuracy: Share;
  blindAccuracy: Share;
  evidenceAt3: Share;
  notSeen: Share;
  /** Of the labelled positions. */
  placed: Share;
  freeAccuracy: Share;
  freeNotSeen: Share;
  /** Of the answers by choice, "not seen" among them. */
  calibration: Calibration | null;
  medianAnswerMs: number | null;
  medianFreeAnswerMs: number | null;
}

export interface LabelledSpan {
  startMs: number;
  endMs: number;
}

export function isRightChoice(question: Key, answer: Pick<Answer, "found" | "choice">): boolean {
  return question.answer === null
    ? !answer.found
    : question.choices?.[answer.choice ?? -1] === question.answer;
}

export function isRightText(question: Key, answer: Pick<Answer, "found" | "answer">): boolean {
  if (question.answer === null) return !answer.found;
  const spaced = (text: string): string =>
    ` ${text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()}`;
  const accepted = question.accept.length > 0 ? question.accept : [question.answer];
  return answer.found && accepted.some((start) => spaced(answer.answer).includes(spaced(start)));
}

/** Beyond the thing's own radius. */
const POSITION_MARGIN_M: number = 0.5;

/** Undefined if no position is labelled. */
export function placingOf(
  label: { positionM: Vec3 | null; radiusM: number },
  { positionM }: { positionM: Vec3 | null },
): Placing | undefined {
  if (!label.positionM) return undefined;
  if (!positionM) return { errorM: null, right: false };
  const errorM = distanceM(label.positionM, positionM);
  return { errorM: rounded(errorM, 2), right: errorM <= label.radiusM + POSITION_MARGIN_M };
}

/** Times are rounded to milliseconds, so spans that only touch may seem to overlap by this much. */
const ROUNDING_MS: number = 2;

export function evidenceRank(answer: Answer, spans: readonly LabelledSpan[]): number | null {
  const place = answer.evidence.findIndex(({ start, end }) =>
    spans.some(
      (span) => Date.parse(start) + ROUNDING_MS < span.endMs && Date.parse(end) - ROUNDING_MS > span.startMs,
    ),
  );
  return place < 0 ? null : place + 1;
}

/** Of the first evidence entry that holds one of these times in its file, from 1. */
export function rankHolding(answer: Answer, timesUs: readonly number[]): number | null {
  const timesS = timesUs.map((timeUs) => (timeUs / 1000 + ROUNDING_MS) / 1000);
  const place = answer.evidence.findIndex(
    ({ source }) => source && timesS.some((timeS) => source.startS <= timeS && timeS < source.endS),
  );
  return place < 0 ? null : place + 1;
}

export function shareOf(results: readonly boolean[]): Share {
  const count = results.filter(Boolean).length;
  const of = results.length;
  if (of === 0) return { count, of, percent: null, interval: null };
  return { count, of, percent: percentOf(count / of), interval: wilsonInterval(count / of, of) };
}

export function shareText({ count, of, percent }: Share): string {
  return percent === null ? "-" : `${count}/${of} ${percent.toFixed(0)}%`;
}

export function rounded(value: number, decimals: number): number {
  return Math.round(value * 10 ** decimals) / 10 ** decimals;
}

export function median(values: readonly number[], decimals: number = 0): number | null {
  return values.length === 0 ? null : rounded(exactMedian(values), decimals);
}

/** "Not seen" for a thing that was there counts as a wrong answer, with no evidence. */
export function scoresOf(outcomes: readonly Outcome[]): Scores {
  const answerable = outcomes.filter((outcome) => outcome.answerable);
  const absent = outcomes.filter((outcome) => !outcome.answerable);
  return {
    accuracy: shareOf(answerable.map((outcome) => outcome.right)),
    blindAccuracy: shareOf(answerable.flatMap((outcome) => outcome.blindRight ?? [])),
    evidenceAt3: shareOf(answerable.map(({ evidenceRank: rank }) => rank !== null && rank <= 3)),
    notSeen: shareOf(absent.map((outcome) => outcome.right)),
    placed: shareOf(outcomes.flatMap((outcome) => outcome.position?.right ?? [])),
    freeAccuracy: shareOf(answerable.flatMap((outcome) => outcome.free?.right ?? [])),
    freeNotSeen: shareOf(absent.flatMap((outcome) => outcome.free?.right ?? [])),
    calibration: calibrationOf(outcomes),
    medianAnswerMs: median(outcomes.map((outcome) => outcome.tookMs)),
    medianFreeAnswerMs: median(outcomes.flatMap((outcome) => outcome.free?.tookMs ?? [])),
  };
}

export function fixed(value: number | null, decimals: number): string {
  return value?.toFixed(decimals) ?? "-";
}
