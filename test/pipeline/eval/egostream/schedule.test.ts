import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { playback } from "../../../../pipeline/eval/egostream/playback.ts";
import { regimeTimes, scheduleOf } from "../../../../pipeline/eval/egostream/schedule.ts";
import { REGIMES } from "../../../../pipeline/eval/egostream/taxonomy.ts";
import { footage, item } from "./fixtures.ts";

const LIMITS_MS = [0, 5, 30, 3 * 60, 30 * 60, 8 * 3600, Number.POSITIVE_INFINITY].map((s) => s * 1000);
const regimeAt = (delayMs: number) => REGIMES[LIMITS_MS.findIndex((limitMs) => delayMs <= limitMs)]!;

describe("the schedule", () => {
  test("asks once in each regime that the window reaches, as late as both allow", () => {
    const edge = fc.tuple(fc.constantFrom(...LIMITS_MS.slice(0, -1)), fc.nat(1)).map(([a, b]) => a + b);
    fc.assert(
      fc.property(fc.nat(1e8), fc.oneof(edge, fc.nat(1e5), fc.nat(2e8)), (startMs, windowMs) => {
        const times = regimeTimes(startMs, startMs + windowMs);
        const reached = REGIMES.slice(0, REGIMES.indexOf(regimeAt(windowMs)) + 1);
        expect(times.map(([regime]) => regime)).toEqual(reached);
        for (const [regime, atMs] of times) {
          const delayMs = atMs - startMs;
          expect(delayMs >= 0 && delayMs <= windowMs).toBe(true);
          expect(regimeAt(delayMs)).toBe(regime);
          expect(delayMs === windowMs || regimeAt(delayMs + 1) !== regime).toBe(true);
        }
      }),
    );
  });

  test("keeps a label that overshoots its file out of the next file", () => {
    const { askings } = scheduleOf([item(0, 11)], footage(10, 10).clips, null);
    expect(askings.map(({ atMs }) => atMs)).toEqual([9999, 14_999, 20_000]);
  });

  test("has filler until the last valid question has just entered the regime", () => {
    const items = [item(0, 2), item(1, 30), item(2, 35, 38)];
    const { askings, fillerMs } = scheduleOf(items, footage(40).clips, "mid_long_term_recall");
    expect(fillerMs).toBe((30 + 181 - 40) * 1000);
    const last = items.map((own) => askings.findLast((asking) => asking.item === own));
    expect(last).toMatchObject([
      { regime: "mid_long_term_recall", atMs: 211_000 },
      { regime: "mid_long_term_recall", atMs: 211_000 },
      { regime: "short_term_recall", atMs: 38_000 },
    ]);
  });

  test("has no filler if the stream is long enough, or if the file gives the times", () => {
    const given = { ...item(1, 0), timing: { given: { long_term_recall: { clip: 0, offsetS: 99 } } } };
    const schedule = scheduleOf([item(0, 2), given], footage(40).clips, "mid_term_recall");
    expect(schedule.fillerMs).toBe(0);
    expect(schedule.askings.at(-1)).toMatchObject({ regime: "long_term_recall", atMs: 40_000 });
  });
});

describe("playback", () => {
  const stream = footage(4);
  const schedule = scheduleOf([item(0, 3)], stream.clips, "mid_term_recall");

  test("loops the filler after the stream, with new times and ids", () => {
    const frames = [...playback(stream, footage(7), schedule)];
    expect(frames.slice(0, 7).map(({ timeMs }) => timeMs)).toEqual([
      0, 2000, 4001, 6001, 8001, 10_001, 11_001,
    ]);
    expect(frames.at(-1)?.timeMs).toBe(32_001);
    expect(new Set(frames.map(({ keyframeId }) => keyframeId)).size).toBe(frames.length);
    expect(new Set(frames.map(({ eventId }) => eventId)).size).toBe(1 + 5);
  });

  test("passes over the filler's files that are left out, with no gap", () => {
    const all = footage(3, 50, 2);
    const filler = { ...all, clips: all.clips.filter((_, place) => place !== 1) };
    const frames = [...playback(stream, filler, schedule)].slice(2, 6);
    expect(frames.map(({ timeMs, keyframeId }) => [timeMs, keyframeId])).toEqual([
      [4001, "filler0-k0-0"],
      [6001, "filler0-k0-2000"],
      [7001, "filler0-k2-0"],
      [9001, "filler1-k0-0"],
    ]);
  });

  test("reads a frame only when it is wanted", () => {
    let read = 0;
    const filler = footage(7);
    function* frames() {
      for (const frame of filler.frames()) yield { ...frame, novelty: ++read };
    }
    const [, , first] = playback(stream, { ...filler, frames }, schedule);
    expect([first?.novelty, read]).toEqual([1, 1]);
  });

  test("refuses filler that has no length or too many frames", () => {
    expect(() => [...playback(stream, footage(0), schedule)]).toThrow("no length");
    const long = scheduleOf([item(0, 3)], stream.clips, "ultra_long_term");
    expect(() => [...playback(stream, footage(0.1), long)]).toThrow("over 100000 keyframes");
  });
});
