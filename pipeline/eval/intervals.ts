/** 95% intervals, in percent. */
import { sum } from "../../operators/maths.ts";

export type Interval = [low: number, high: number];

/** All the askings of one question: how many there were, and the sum of their scores. */
export interface Tally {
  total: number;
  askings: number;
}

const Z_95: number = 1.96;

export function percentOf(share: number): number {
  // Adding zero turns -0 into 0.
  return Math.round(share * 1000) / 10 + 0;
}

export function wilsonInterval(share: number, samples: number): Interval {
  const centre = (share * samples + Z_95 ** 2 / 2) / (samples + Z_95 ** 2);
  const margin = (Z_95 * Math.sqrt(samples * share * (1 - share) + Z_95 ** 2 / 4)) / (samples + Z_95 ** 2);
  return [percentOf(centre - margin), percentOf(centre + margin)];
}

export function meanScore(tallies: readonly Tally[]): number {
  return sum(tallies.map(({ total }) => total)) / sum(tallies.map(({ askings }) => askings));
}

/** For scores of 0 or 1. Wilson's at Kish's effective sample size, so asking a question again adds no certainty. */
export function accuracyInterval(tallies: readonly Tally[]): Interval {
  const sizes = tallies.map(({ askings }) => askings);
  return wilsonInterval(meanScore(tallies), sum(sizes) ** 2 / sum(sizes.map((size) => size ** 2)));
}

/**
 * For paired scores of -1, 0 or 1, with the variance taken between questions. Half a question is added to each
 * of the four ways that a pair can fall (after Agresti and Min, 2005), so that full agreement still has a width.
 */
export function differenceInterval(tallies: readonly Tally[]): Interval {
  const askings = sum(tallies.map((tally) => tally.askings)) / tallies.length;
  const weighted = [
    ...tallies.map((tally) => ({ ...tally, weight: 1 })),
    ...[1, -1, 0, 0].map((score) => ({ total: score * askings, askings, weight: 0.5 })),
  ];
  const size = sum(weighted.map((tally) => tally.weight * tally.askings));
  const centre = sum(weighted.map((tally) => tally.weight * tally.total)) / size;
  const squares = sum(weighted.map((tally) => tally.weight * (tally.total - centre * tally.askings) ** 2));
  const margin = (Z_95 * Math.sqrt(squares)) / size;
  const observed = meanScore(tallies);
  return [
    percentOf(Math.max(-1, Math.min(centre - margin, observed))),
    percentOf(Math.min(1, Math.max(centre + margin, observed))),
  ];
}
