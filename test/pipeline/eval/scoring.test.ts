import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { locateStream, readQuestionFile } from "../../../pipeline/eval/question-file.ts";
import {
  evidenceRank,
  isRightChoice,
  isRightText,
  median,
  scoresOf,
  shareOf,
} from "../../../pipeline/eval/scoring.ts";
import { tempFolder } from "../../support/fakes.ts";

const QUESTION: any = {
  id: "q",
  question: "Where?",
  choices: ["Up", "Down"],
  answer: "Down",
  accept: ["fridg", "ice box"],
};
const reply = (more: object): any => ({ found: true, answer: "", choice: null, evidence: [], ...more });

test("a choice is right by its text, and an absent thing only by not seen", () => {
  expect([0, 1, null].map((choice) => isRightChoice(QUESTION, reply({ choice })))).toEqual([
    false,
    true,
    false,
  ]);
  expect(
    [true, false].map((found) => isRightChoice({ ...QUESTION, answer: null }, reply({ found }))),
  ).toEqual([false, true]);
});

test("an accepted text must start a word", () => {
  const answers = ["In the FRIDGE.", "An ice-box", "A minifridge", "The nice box"];
  expect(answers.map((answer) => isRightText(QUESTION, reply({ answer })))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("evidence must overlap the labelled span, not merely touch it", () => {
  const entry = (startMs: number, endMs: number) => ({
    start: new Date(startMs).toISOString(),
    end: new Date(endMs).toISOString(),
  });
  const answer = reply({ evidence: [entry(0, 1001), entry(1500, 3000)] });
  expect(evidenceRank(answer, [{ startMs: 1000, endMs: 2000 }])).toBe(2);
  expect(evidenceRank(answer, [{ startMs: 3000, endMs: 4000 }])).toBeNull();
});

test("shares carry Wilson's interval", () => {
  expect(shareOf([...Array(8).fill(true), false, false])).toEqual({
    count: 8,
    of: 10,
    percent: 80,
    interval: [49, 94.3],
  });
  expect([median([]), median([5, 1, 9]), median([1, 3])]).toEqual([null, 5, 2]);
});

test("answerable and absent questions are scored apart", () => {
  const outcome = (answerable: boolean, right: boolean, rank: number | null): any => ({
    answerable,
    right,
    blindRight: false,
    evidenceRank: rank,
    tookMs: 1,
  });
  expect(
    scoresOf([
      outcome(true, true, 3),
      outcome(true, false, 4),
      outcome(true, false, null),
      outcome(false, true, null),
    ]),
  ).toMatchObject({
    accuracy: { count: 1, of: 3 },
    evidenceAt3: { count: 1, of: 3 },
    notSeen: { count: 1, of: 1 },
  });
});

test("a question file's faults are named by their place", () => {
  const path = join(tempFolder(), "questions.json");
  const read = (question: object) => {
    writeFileSync(
      path,
      `\ufeff${JSON.stringify({ name: "n", stream: ["a.mp4"], questions: [{ ...QUESTION, ...question }] })}`,
    );
    return readQuestionFile(path);
  };
  expect(read({}).questions[0]).toMatchObject({ evidence: [], validUntil: null });
  expect(() => read({ answer: "Sideways" })).toThrow("questions[0].answer: expected one of the choices");
  expect(() => read({ validUntil: { file: "b.mp4", atS: 1 } })).toThrow("b.mp4 is not in the stream");
});

test("footage is found one folder above the question file, or where --data says", () => {
  const data = tempFolder();
  mkdirSync(join(data, "questions"));
  writeFileSync(join(data, "a.mp4"), "");
  expect(locateStream(join(data, "questions/q.json"), ["a.mp4"], undefined)).toEqual([join(data, "a.mp4")]);
  expect(() => locateStream(join(data, "q.json"), ["a.mp4"], tempFolder())).toThrow("--data");
});
