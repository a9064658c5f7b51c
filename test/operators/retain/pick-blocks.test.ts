import { expect, test } from "vitest";
import { pickBlocks, scoreByKeys, scoreByPictures } from "../../../operators/retain/pick-blocks.ts";
import { unit } from "../../support/fakes.ts";

const frames = [
  { tokens: 10, keySum: Float32Array.of(9, 1), looks: [unit(0, 1), unit(1, 0)] },
  { tokens: 30, keySum: Float32Array.of(20, 20), looks: [unit(1, 1)] },
  { tokens: 5, keySum: Float32Array.of(0, 5), looks: [unit(0, 1)] },
  { tokens: 10, keySum: Float32Array.of(9, 1), looks: [unit(1, 2)] },
].map((frame, number) => ({ ...frame, frame: number, keyframeId: `k${number}` }));

const picked = (blockFrames: number, maxTokens: number, score = scoreByKeys(unit(1, 0))) =>
  pickBlocks(frames, { blockFrames, margin: null }, maxTokens, score).map(({ frame }) => frame);

test("takes the best first, the newer of equals, and skips a block that would overshoot", () => {
  expect(picked(1, 10)).toEqual([3]);
  expect(picked(1, 25)).toEqual([3, 0, 2]);
  expect(picked(1, 4)).toEqual([]);
});

test("scores and takes neighbouring frames as one block", () => {
  expect(picked(2, 40, scoreByKeys(unit(1, 1)))).toEqual([0, 1]);
  expect(picked(2, 39, scoreByKeys(unit(1, 1)))).toEqual([2, 3]);
});

test("a picture matches as well as its best view", () => {
  expect(picked(1, 40, scoreByPictures(unit(1, 0)))).toEqual([0, 1]);
});

test("a margin leaves out what matches much worse than the best, though it would fit", () => {
  const within = (margin: number) =>
    pickBlocks(frames, { blockFrames: 1, margin }, 100, scoreByPictures(unit(1, 0))).map(
      ({ frame }) => frame,
    );
  expect([0, 0.3, 0.6, 1].map(within)).toEqual([[0], [0, 1], [0, 1, 3], [0, 1, 3, 2]]);
});
