import { expect, test } from "vitest";
import { json, says } from "../../support/chat-server.ts";
import { HELLO, served } from "./harness.ts";

const near = (values: number[]) => values.map((value) => expect.closeTo(value));

test.each([
  ["<think>Let me see.</think>\nIn the fridge."],
  ["Let me see.</think>In the fridge."],
  ["[THINK]Let me see.[/THINK]In the fridge."],
  ["In the fridge.<think>Or was it"],
  [
    [
      { type: "thinking", text: "Let me see." },
      { type: "text", text: "In the fridge." },
    ],
  ],
])("the thought in %j is left out", async (content) => {
  const { endpoint } = await served({}, says(content));
  expect((await endpoint.write(HELLO))?.text).toBe("In the fridge.");
});

test("certainty is the geometric mean over the answer's tokens", async () => {
  const tokens = [{ Hmm: 0.01 }, { "</": 1 }, { "think>": 1 }, { Hi: 0.9 }, { ".": 0.4 }];
  const { endpoint } = await served({}, says("Hi.", tokens));
  expect((await endpoint.write(HELLO))?.certainty).toBeCloseTo(0.6);
});

test.each([
  ["has no known end", "Café", [{ Hmm: 0.01 }, { Café: 0.7 }]],
  ["precedes a split character", "é", [{ Hmm: 0.01 }, { "</think>": 1 }, { "\uFFFD": 0.7 }, { "": 0.7 }]],
])("a thought that %s does not count towards certainty", async (_, content, tokens) => {
  const { endpoint } = await served({}, says(content, tokens));
  expect((await endpoint.write(HELLO))?.certainty).toBeCloseTo(0.7);
});

test("odd logprobs do not cost the reply", async () => {
  const { endpoint } = await served(
    {},
    json({ choices: [{ message: { content: "B" }, logprobs: { content: [7] } }] }),
  );
  expect(await endpoint.choose(HELLO, 2)).toEqual([0, 1]);
});

test("letters share out their logprobs, however they are spelled", async () => {
  const { endpoint } = await served(
    {},
    says("B", [{ B: 0.4, " B": 0.2, "(A": 0.2, The: 0.1, D: 0.1, C: 0 }]),
  );
  expect(await endpoint.choose(HELLO, 3)).toEqual(near([0.25, 0.75, 0]));
});

test("logprobs are read at the letter, not in the thought or the words before it", async () => {
  const tokens = [
    { B: 0.5, A: 0.5 },
    { "</think>": 1 },
    { Answer: 0.6, A: 0.4 },
    { ":": 1 },
    { " B": 0.9, " A": 0.1 },
  ];
  const { endpoint } = await served({}, says("Answer: B", tokens));
  expect(await endpoint.choose(HELLO, 2)).toEqual(near([0.1, 0.9]));
});

test.each([
  ["B", 1],
  ["b.", 1],
  ["(C) Vitamin A", 2],
  ["**A**", 0],
  ["A. A cup", 0],
  ["Answer: C", 2],
  ["Not A. The answer is B", 1],
  ["I think B", 1],
  ["A is right", 0],
  ["A cup, so option C", 2],
  ["<think>A or C?</think>B", 1],
])("without logprobs, %j picks option %i", async (content, picked) => {
  const { endpoint } = await served({}, says(content));
  expect(await endpoint.choose(HELLO, 3)).toEqual([0, 1, 2].map((place) => Number(place === picked)));
});

test.each(["D", "A cup of tea", "I cannot tell", "A or B", "Because", "A.M.", "The answer is a cup", "B12"])(
  "%j picks no option",
  async (content) => {
    const { endpoint, faults } = await served({}, says(content));
    expect(await endpoint.choose(HELLO, 3)).toBeUndefined();
    expect(faults).toEqual([expect.stringContaining("one letter from A to C")]);
  },
);

test("more options than letters are left to the built-in model", async () => {
  const { endpoint, requests } = await served({}, says("A"));
  expect([await endpoint.choose(HELLO, 27), requests]).toEqual([undefined, []]);
});
