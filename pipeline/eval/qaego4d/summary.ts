import { sum } from "../../../operators/maths.ts";
import type { Interval } from "../intervals.ts";
import type { QuestionFile } from "../question-file.ts";
import { type Outcome, rounded, scoresOf, shareOf } from "../scoring.ts";

export interface VideoResult {
  footageS: number;
  textBytesPerMinute: number;
  questions: Outcome[];
}

/** Accuracy and recall are in percent. */
export interface Summary {
  videos: number;
  questions: number;
  accuracy: number | null;
  accuracyInterval: Interval | null;
  blindAccuracy: number | null;
  recallAt1: number | null;
  recallAt3: number | null;
  recallAt5: number | null;
  textKbPerMinute: number;
  footageS: number;
  medianAnswerMs: number | null;
}

/** `results` follow the order of `files` and of their questions. Recall leaves out questions with no window. */
export function summaryOf(files: readonly QuestionFile[], results: readonly VideoResult[]): Summary {
  const questions = files.flatMap((file) => file.questions);
  const outcomes = results.flatMap((result) => result.questions);
  const located = outcomes.filter((_, place) => questions[place]?.evidence.length);
  const recallAt = (most: number): number | null =>
    shareOf(located.map(({ evidenceRank }) => evidenceRank !== null && evidenceRank <= most)).percent;
  const { accuracy, blindAccuracy, medianAnswerMs } = scoresOf(outcomes);
  const footageS = sum(results.map((result) => result.footageS));
  const textBytesPerMinute =
    sum(results.map((result) => result.textBytesPerMinute * result.footageS)) / footageS;
  return {
    videos: results.length,
    questions: outcomes.length,
    accuracy: accuracy.percent,
    accuracyInterval: accuracy.interval,
    blindAccuracy: blindAccuracy.percent,
    recallAt1: recallAt(1),
    recallAt3: recallAt(3),
    recallAt5: recallAt(5),
    textKbPerMinute: rounded(textBytesPerMinute / 1000, 2),
    footageS: rounded(footageS, 1),
    medianAnswerMs,
  };
}
