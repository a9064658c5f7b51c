import { describe, expect, it } from "vitest";
import { StreamCache } from "../../native/index.ts";
import { HEADS, inter, intra, OFFLOAD, policyOf, SHAPE, WORTH } from "./stream-support.ts";

describe("new StreamCache", () => {
  it.each<[object, ErrorConstructor, string]>([
    [{ layers: 0 }, RangeError, "layers: expected a whole number from 1 to 256, got 0"],
    [{ headDim: "4" }, TypeError, "headDim: expected a number"],
    [{ bytesPerValue: 3 }, RangeError, "bytesPerValue: expected 2 or 4"],
    [{ budgetTokens: Number.NaN }, RangeError, "budgetTokens"],
    [
      { budgetTokens: 32 },
      RangeError,
      "budgetTokens: 32 is under the 33 that a sink of 5 and 2 recent frames of 14 need",
    ],
    [{ maxFrameTokens: 8193 }, RangeError, "maxFrameTokens"],
    [{ viewTokens: -1 }, RangeError, "viewTokens"],
    [{ layers: 256, kvHeads: 256, headDim: 1024 }, RangeError, "16 GiB in all"],
  ])("refuses the shape %j", (fields, type, message) => {
    const make = () => new StreamCache({ ...SHAPE, ...fields }, policyOf());
    expect(make).toThrow(type);
    expect(make).toThrow(message);
  });

  it.each<[any, ErrorConstructor, string]>([
    [undefined, TypeError, "steps: expected an array"],
    [new Array(17).fill(WORTH), TypeError, "at most 16 steps"],
    [[null], TypeError, "steps[0]: expected an object"],
    [
      [{ kind: "shuffle" }],
      RangeError,
      'steps[0].kind: expected one of cleanup, intra, inter, worth, offload, heads, got "shuffle"',
    ],
    [[WORTH, intra("luck" as any)], RangeError, "steps[1].scorer: expected one of cosine"],
    [[inter("value-norm" as any)], RangeError, 'expected one of cosine, pseudo-attention, got "value-norm"'],
    [[intra("value-norm", { reducer: "merge" })], RangeError, "only cosine and pseudo-attention can merge"],
    [[intra("cosine", { share: 0 })], RangeError, "share: expected a number above 0"],
    [[intra("cosine", { share: 1.5 })], RangeError, "share"],
    [[intra("cosine", { keepOld: 1 as any })], TypeError, "keepOld: expected true or false"],
    [[intra("cosine", { sinkPool: 1 as any })], TypeError, "sinkPool: expected one of mean, max"],
    [[OFFLOAD, WORTH], RangeError, "offload must be the last step"],
    [[WORTH, HEADS], RangeError, "heads must be the only step"],
    [[{ ...HEADS, kernelTokens: 4 }], RangeError, "kernelTokens: expected an odd number"],
    [[{ ...HEADS, maxHeadRatio: 5 }], RangeError, "maxHeadRatio"],
  ])("refuses bad steps, case %#", (steps, type, message) => {
    const make = () => new StreamCache(SHAPE, { ...policyOf(), steps });
    expect(make).toThrow(type);
    expect(make).toThrow(message);
  });

  it("refuses a missing policy, and more separate heads than it can keep track of", () => {
    expect(() => new StreamCache(SHAPE, undefined as any)).toThrow("policy: expected an object");
    expect(() => new StreamCache({ ...SHAPE, layers: 256, kvHeads: 256 }, policyOf(HEADS))).toThrow(
      "too many",
    );
  });
});
