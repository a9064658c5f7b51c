/** When each question is asked. Times count from the stream's start, in whole milliseconds. */
import type { Clip } from "../clips.ts";
import { DELAYS_MS, REGIMES, type Regime } from "./taxonomy.ts";
import type { Item, Place } from "./trial.ts";

export interface Asking {
  item: Item;
  regime: Regime;
  atMs: number;
}

export interface Schedule {
  /** In time order. */
  askings: Asking[];
  footageMs: number;
  /** How much other footage must follow the stream. */
  fillerMs: number;
}

/** How far into the regime that it was asked to reach the filler takes the last question. */
const ENTRY_MS: number = 1000;

/** The latest time in each regime that the validity window reaches. */
export function regimeTimes(evidenceEndMs: number, validUntilMs: number): [Regime, number][] {
  const windowMs = validUntilMs - evidenceEndMs;
  return REGIMES.filter((regime) => windowMs >= 0 && windowMs > DELAYS_MS[regime][0]).map((regime) => [
    regime,
    evidenceEndMs + Math.min(windowMs, DELAYS_MS[regime][1]),
  ]);
}

export function scheduleOf(items: readonly Item[], clips: readonly Clip[], reach: Regime | null): Schedule {
  const originMs = clips[0]?.startMs ?? 0;
  // Labels are approximate, and one past its file's end must not see into the next file.
  const timeOf = ({ clip, offsetS }: Place): number => {
    const { startMs, endMs } = clips[clip] as Clip;
    const nextMs = clips[clip + 1]?.startMs ?? Number.POSITIVE_INFINITY;
    const lastMs = Math.min(endMs, nextMs - 1);
    return Math.round(Math.min(offsetS === null ? lastMs : startMs + offsetS * 1000, lastMs) - originMs);
  };
  const footageMs = timeOf({ clip: clips.length - 1, offsetS: null });

  let endMs = footageMs;
  for (const { timing } of items) {
    if (!reach || "given" in timing || timing.validUntil) continue;
    const boundaryMs = timeOf(timing.evidenceEnd) + DELAYS_MS[reach][0];
    if (boundaryMs >= footageMs) endMs = Math.max(endMs, boundaryMs + ENTRY_MS);
  }

  const timesOf = ({ timing }: Item): [Regime, number][] =>
    "given" in timing
      ? Object.entries(timing.given).map(([regime, place]) => [regime as Regime, timeOf(place)])
      : regimeTimes(timeOf(timing.evidenceEnd), timing.validUntil ? timeOf(timing.validUntil) : endMs);
  const askings = items
    .flatMap((item) => timesOf(item).map(([regime, atMs]) => ({ item, regime, atMs })))
    .sort((a, b) => a.atMs - b.atMs);
  return { askings, footageMs, fillerMs: endMs - footageMs };
}
