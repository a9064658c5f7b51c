import { mean, range, sum } from "../../operators/maths.ts";
import { percentOf } from "./intervals.ts";

export interface Calibration {
  /** In percent, as is `error`. */
  meanConfidence: number;
  /** The mean gap between confidence and accuracy, over five bins of confidence (Naeini et al., 2015). */
  error: number;
}

const BINS: number = 5;

/** Null if there are no answers. */
export function calibrationOf(
  answers: readonly { confidence: number; right: boolean }[],
): Calibration | null {
  if (answers.length === 0) return null;
  const gapOf = (bin: number): number =>
    Math.abs(
      sum(
        answers
          .filter(({ confidence }) => Math.min(Math.floor(confidence * BINS), BINS - 1) === bin)
          .map(({ confidence, right }) => confidence - Number(right)),
      ),
    );
  return {
    meanConfidence: percentOf(mean(answers.map(({ confidence }) => confidence))),
    error: percentOf(sum(range(0, BINS).map(gapOf)) / answers.length),
  };
}
