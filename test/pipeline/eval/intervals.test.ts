import fc from "fast-check";
import { expect, test } from "vitest";
import {
  accuracyInterval,
  differenceInterval,
  meanScore,
  percentOf,
  wilsonInterval,
} from "../../../pipeline/eval/intervals.ts";

const tallies = (count: number, total: number, askings: number) =>
  Array.from({ length: count }, () => ({ total, askings }));

test("Wilson's interval has its textbook values", () => {
  expect(wilsonInterval(0.5, 100)).toEqual([40.4, 59.6]);
  expect(wilsonInterval(0, 10)).toEqual([0, 27.8]);
  expect(wilsonInterval(1, 10)).toEqual([72.2, 100]);
});

test("asking each question five times gives the interval of asking it once", () => {
  expect(accuracyInterval([...tallies(12, 5, 5), ...tallies(8, 0, 5)])).toEqual(wilsonInterval(0.6, 20));
  expect(differenceInterval([...tallies(4, -5, 5), ...tallies(16, 0, 5)])).toEqual(
    differenceInterval([...tallies(4, -1, 1), ...tallies(16, 0, 1)]),
  );
});

test("with one asking each, the difference's interval is Agresti and Min's", () => {
  // 10 wins and 4 losses in 48 pairs: 6/50 ± 1.96 × √(15 − 6²/50) / 50.
  const pairs = [...tallies(10, 1, 1), ...tallies(4, -1, 1), ...tallies(34, 0, 1)];
  expect(differenceInterval(pairs)).toEqual([-2.8, 26.8]);
});

test("full agreement on a few questions still leaves doubt", () => {
  expect(differenceInterval(tallies(18, 0, 3))).toEqual([-9.8, 9.8]);
});

test("an interval holds its estimate, and stays in range", () => {
  const questions = (min: number) =>
    fc.array(
      fc
        .array(fc.integer({ min, max: 1 }), { minLength: 1, maxLength: 7 })
        .map((scores) => ({ total: scores.reduce((a, b) => a + b), askings: scores.length })),
      { minLength: 1 },
    );
  for (const [min, intervalOf] of [
    [0, accuracyInterval],
    [-1, differenceInterval],
  ] as const) {
    fc.assert(
      fc.property(questions(min), (drawn) => {
        const [low, high] = intervalOf(drawn);
        const values = [min * 100, low, percentOf(meanScore(drawn)), high, 100];
        expect(values).toEqual(values.toSorted((a, b) => a - b));
      }),
    );
  }
});
