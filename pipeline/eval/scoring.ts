import { median as exactMedian } from "../../operators/maths.ts";
import type { Answer } from "../protocol/replies.ts";
import { type Calibration, calibrationOf } from "./calibration.ts";
import { type Interval, percentOf, wilsonInterval } from "./intervals.ts";
import type { Question } from "./question-file.ts";

export interface Outcome {
  id: string;
  dimension: string;
  answerable: boolean;
  found: boolean;
  answer: string;
  right: boolean;
  confidence: number;
  /** Whether the same model, shown nothing, picks the right choice. */
  blindRight: boolean;
  /** Of the first evidence entry that overlaps the labelled span, from 1. */
  evidenceRank: number | null;
  tookMs: number;
  /** The same question without its choices, if that was asked. */
  free?: { answer: string; right: boolean; tookMs: number };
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

export function isRightChoice(question: Question, answer: Answer): boolean {
  return question.answer === null ? !answer.found : question.choices[answer.choice ?? -1] === question.answer;
}

export function isRightText(question: Question, answer: Answer): boolean {
  if (question.answer === null) return !answer.found;
  const spaced = (text: string): string =>
    ` ${text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()}`;
  const accepted = question.accept.length > 0 ? question.accept : [question.answer];
  return answer.found && accepted.some((start) => spaced(answer.answer).includes(spaced(start)));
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

export function shareOf(results: readonly boolean[]): Share {
  const count = results.filter(Boolean).length;
  const of = results.length;
  if (of === 0) return { count, of, percent: null, interval: null };
  return { count, of, percent: percentOf(count / of), interval: wilsonInterval(count / of, of) };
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
    blindAccuracy: shareOf(answerable.map((outcome) => outcome.blindRight)),
    evidenceAt3: shareOf(answerable.map(({ evidenceRank: rank }) => rank !== null && rank <= 3)),
    notSeen: shareOf(absent.map((outcome) => outcome.right)),
    freeAccuracy: shareOf(answerable.flatMap((outcome) => outcome.free?.right ?? [])),
    freeNotSeen: shareOf(absent.flatMap((outcome) => outcome.free?.right ?? [])),
    calibration: calibrationOf(outcomes),
    medianAnswerMs: median(outcomes.map((outcome) => outcome.tookMs)),
    medianFreeAnswerMs: median(outcomes.flatMap((outcome) => outcome.free?.tookMs ?? [])),
  };
}
