import { expect, test } from "vitest";
import { range } from "../../../operators/maths.ts";
import { loopStart, spokenWords } from "../../../pipeline/inference/spoken-words.ts";
import { wordErrorRate } from "../../support/word-error-rate.ts";

const SURE = {
  text: " Hello.",
  noSpeechProbability: 0.1,
  unspokenProbability: 0.1,
  meanLogProbability: -0.2,
};

test.each([
  [{}, "Hello."],
  [{ meanLogProbability: -0.7 }, "Hello."],
  [{ noSpeechProbability: 0.9 }, "Hello."],
  [{ meanLogProbability: -2 }, ""],
  [{ meanLogProbability: -0.7, noSpeechProbability: 0.9 }, ""],
  [{ meanLogProbability: -0.7, unspokenProbability: 0.9 }, ""],
  [{ text: " [Music] Hello (door slams) there. *sighs*" }, "Hello there."],
  [{ text: " ♪♪ ... （拍手） [BLANK_" }, ""],
  [{ text: "你好\uFFFD" }, "你好"],
])("a hearing with %j gives %j", (change, words) => {
  expect(spokenWords({ ...SURE, ...change })).toBe(words);
});

test("a loop is found from its start, and a few repeats are not a loop", () => {
  const repeat = (phrase: number[], times: number) => range(0, times).flatMap(() => phrase);
  expect(loopStart([7, 8, ...repeat([1, 2, 3], 8)])).toBe(2);
  expect(loopStart(repeat([1], 24))).toBe(0);
  expect(loopStart(repeat([1, 2], 5))).toBe(10);
  expect(loopStart(repeat(range(0, 12), 3))).toBe(36);
  expect(loopStart([])).toBe(0);
});

test("the word error rate counts changed, added and missing words, and not their form", () => {
  expect(wordErrorRate([{ said: "mister lee is cold hearted", heard: "Mr. Lee is cold-hearted!" }])).toBe(0);
  const utterances = [
    { said: "one two three four", heard: "one to three four five" },
    { said: "six seven", heard: "" },
  ];
  expect(wordErrorRate(utterances)).toBe(4 / 6);
});
