import { expect, test } from "vitest";
import { readEgoLifeQuestions } from "../../../../pipeline/eval/egolife/question-file.ts";
import { saved } from "../../config/harness.ts";

const ROW = {
  ID: "901",
  query_time: { date: "DAY2", time: "14300000" },
  type: "EntityLog",
  trigger: "I need glue",
  question: "Who last had the glue?",
  choice_a: "Ana",
  choice_b: "Bo",
  choice_c: "Ana",
  choice_d: 4,
  answer: " b",
  target_time: { date: "DAY1", time: "18051210" },
  keywords: "glue",
  reason: "Bo mended a cup",
};
const at = (text: string) => new Date(`2024-01-0${text}`).getTime();
const read = (changes: object, dayOneMs?: number) =>
  readEgoLifeQuestions(saved("questions.json", [{ ...ROW, ...changes }]), dayOneMs)[0]!;

test("a question holds nothing that gives its evidence away", () => {
  expect(read({})).toEqual({
    id: "901",
    type: "EntityLog",
    question: "Who last had the glue?",
    choices: ["Ana", "Bo", "Ana", "4"],
    answer: 1,
    askedAtMs: at("2T14:30:00"),
    evidence: [{ startMs: at("1T18:05:12"), endMs: at("1T18:05:12") }],
  });
  expect(read({}, at("5T23:00")).askedAtMs).toBe(at("6T14:30:00"));
});

test.each([
  [{ date: "Day1", time: "18051292" }, ["1T18:05:12"]],
  [{ date: "DAY1", time_list: ["18051210", "09000000", "18051211"] }, ["1T18:05:12", "1T09:00:00"]],
  [{ date: "DAY1", time: "18051210DAY2_09000001DAY3_10000000" }, ["1T18:05:12", "2T09:00:00", "3T10:00:00"]],
  [{ date: "DAY1", time: "", time_list: ["DAY2_09000000"] }, ["2T09:00:00"]],
  [{ date: 3, time: 9300000 }, ["3T09:30:00"]],
  [{ date: "DAY 1", time: "180512, 1806001" }, ["1T18:05:12", "1T18:06:00"]],
  [[{ date: "DAY1", time: "18051210" }], ["1T18:05:12"]],
  [{ date: "DAY1" }, []],
  [null, []],
])("the stamps of %j", (target_time, stamps) => {
  expect(read({ target_time }).evidence).toEqual(
    stamps.map((text) => ({ startMs: at(text), endMs: at(text) })),
  );
});

test("a fault names its row and field", () => {
  expect(() => read({ answer: "E" })).toThrow("[0].answer: expected A, B, C or D");
  expect(() => read({ query_time: { date: "DAY1", time: "noon" } })).toThrow(
    "[0].query_time: expected a date",
  );
});
