import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_HISTORY, pruneInput } from "../../../operators/retain/prune-input.ts";
import { referencePruning } from "./pruning-reference.ts";

const WIDTH = 24;
const frame = fc.record({
  values: fc.int8Array({ minLength: 12 * WIDTH, maxLength: 12 * WIDTH, min: -127 }),
  scales: fc.float32Array({ minLength: 12, maxLength: 12, min: 0.5, max: 2, noNaN: true }),
});

test("keeps the tokens that the formula picks, in their order, with any length of history", () => {
  const pruning = fc.record({
    keepShare: fc.constantFrom(0.01, 0.25, 0.6, 1),
    temporalWeight: fc.constantFrom(0, 0.5, 1),
    historyFrames: fc.constantFrom(null, 1, 3),
  });
  fc.assert(
    fc.property(fc.array(fc.noBias(frame), { minLength: 1, maxLength: 6 }), pruning, (frames, settings) => {
      let history = NO_HISTORY;
      const kept = frames.map((tokens) => {
        const pruned = pruneInput(tokens, settings, history);
        history = pruned.history;
        return pruned.tokens;
      });
      expect(kept).toEqual(referencePruning(frames, settings));
      expect(history.means.length).toBeLessThanOrEqual(settings.historyFrames ?? 1);
    }),
    { seed: 4, numRuns: 60 },
  );
});
