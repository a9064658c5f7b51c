import fc from "fast-check";
import { expect, test } from "vitest";
import { FrameWorths } from "../../../operators/retain/frame-worth.ts";
import { unit } from "../../support/fakes.ts";

const note = (frame: number, look: number[], eventId = `e${frame}`, novelty = 1) => ({
  frame,
  keyframeId: `k${frame}`,
  eventId,
  timeMs: frame,
  novelty,
  looks: [unit(...look)],
});
const firstWorth = (...notes: ReturnType<typeof note>[]) => new FrameWorths().of(notes)[0]!;

test("a frame is worth less once superseded, within its event, when less new, and with age", () => {
  const alone = firstWorth(note(0, [1, 0]), note(1, [0, 1]));
  expect(firstWorth(note(0, [1, 0]), note(1, [1, 0.1]))).toBeLessThan(alone / 2);
  const within = firstWorth(note(0, [1, 0], "e"), note(1, [0, 1], "e"));
  expect(within).toBeLessThan(alone);
  expect(
    firstWorth(note(0, [1, 0], "e"), note(1, [0, 1], "other camera"), note(2, [0, 1], "e")),
  ).toBeLessThan(within);
  expect(firstWorth(note(0, [1, 0], "e", 0.1), note(1, [0, 1], "e"))).toBeLessThan(within);
  expect(firstWorth(note(0, [1, 0]), note(999, [0, 1]))).toBeLessThan(alone);
});

test("worths are positive, and the same as if nothing had been remembered between frames", () => {
  const step = fc.record({ angle: fc.integer({ min: 0, max: 12 }), evict: fc.option(fc.nat(9)) });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
      const worths = new FrameWorths();
      let held: ReturnType<typeof note>[] = [];
      for (const [frame, { angle, evict }] of steps.entries()) {
        held.push(note(frame, [Math.cos(angle / 8), Math.sin(angle / 8)]));
        const found = worths.of(held);
        expect(found).toEqual(new FrameWorths().of(held));
        expect(Math.min(...found)).toBeGreaterThan(0);
        held = held.filter((_, place) => place !== evict);
      }
    }),
    { seed: 4 },
  );
});
