import { mkdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { InputError } from "../../../../pipeline/errors.ts";
import { metricsOf } from "../../../../pipeline/eval/sequential/metrics.ts";
import { questionCsv, readQuestionCsv } from "../../../../pipeline/eval/sequential/question-csv.ts";
import { readResultPairs } from "../../../../pipeline/eval/sequential/result-file.ts";
import { readScenes } from "../../../../pipeline/eval/sequential/scenes.ts";
import { tempFolder } from "../../../support/fakes.ts";
import { corridor, questionAt, saved } from "./fixtures.ts";

const HEADER = "question_id,scene,floor,question,answer\n";
const CSV = `${HEADER}a:q001,a,0,"In the café, what is ""it""?",vase\nb:q001,b,1,Where?,Not seen\n`;

test.each([
  ["as published", CSV],
  ["with a mark and CRLF", `\ufeff${CSV.replaceAll("\n", "\r\n")}`],
  ["in UTF-16 with tabs", Buffer.from(`\ufeff${CSV.replace(/,(?! )/g, "\t")}`, "utf16le")],
  ["in Windows-1252 with semicolons", Buffer.from(CSV.replace(/,(?! )/g, ";"), "latin1")],
  ["with a title and empty rows", `My "questions\n\n${CSV.replace("question_id", " Question ID")},,,,\n\n`],
])("a CSV is read %s", (_, content) => {
  expect(readQuestionCsv(saved("q.csv", content))).toMatchObject([
    { walk: "a", questions: [{ id: "a:q001", question: 'In the café, what is "it"?', answer: "vase" }] },
    { walk: "b", questions: [{ answer: null }] },
  ]);
});

test.each([
  ["id,text\n1,Where?", "expected a header with the columns"],
  [HEADER, "it holds no questions"],
  [`${HEADER}q,a,0,"Two\nlines",x\nq,a,0,Where?,`, "line 4: answer is empty"],
  [`${HEADER}q,a,0,Red, or blue?,red`, "line 2: it has more cells than the header"],
  [`${HEADER}q,a,0,"Where?,here`, "line 2: a quoted cell is not closed"],
])("a bad CSV is refused with the cause: %j", (content, cause) => {
  expect(() => readQuestionCsv(saved("q.csv", content))).toThrow(cause);
});

test("any text survives being written as CSV and read back", () => {
  const folder = tempFolder();
  const text = fc.string({ unit: fc.constantFrom(...'a,;" \né') }).map((middle) => `"${middle}x`);
  const property = fc.property(text, text, (question, answer) => {
    const path = saved("q.csv", questionCsv("a", "a-s1", [questionAt(0, { question, answer })]), folder);
    expect(readQuestionCsv(path)[0]?.questions).toMatchObject([{ id: "a-s1:q001", question, answer }]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a walk file's faults are named before any model loads", async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, "hall"));
  const read = (questions, walk = "hall", times = 1) => {
    const path = saved("q.json", JSON.stringify({ name: "q", walk, questions }), folder);
    return readScenes(Array(times).fill(path), undefined, async () => corridor(3));
  };
  const [scene] = await read([{ id: 1, question: "Where?", answer: "here", radiusM: null }]);
  expect(scene?.questions).toMatchObject([{ id: "1", positionM: null, evidenceFrames: [] }]);
  await expect(read([questionAt(7)])).rejects.toThrow('has no frame "f7"');
  await expect(read([questionAt(1), questionAt(1)])).rejects.toThrow("two questions have the id at-1");
  await expect(read([questionAt(1, { answer: "Up" })])).rejects.toThrow("expected one of the choices");
  await expect(read([questionAt(1)], "yard")).rejects.toThrow("yard is not in");
  await expect(read([questionAt(1)], "hall", 2)).rejects.toThrow("an earlier file asks about hall too");
});

const row = (scene, index, score, pathM = null as number | null, more = {}) => ({
  scene_id: scene,
  question_id: `${scene}:q00${index}`,
  question_index: index,
  score,
  path_length_m: pathM,
  num_steps: pathM && 1,
  ...more,
});
const pairsOf = (episodic, sequential) => {
  const lines = (rows) => rows.map((each) => JSON.stringify(each)).join("\n");
  return readResultPairs(saved("e.jsonl", lines(episodic)), saved("s.jsonl", lines(sequential)));
};

test("the metrics follow the published formulas, with missing paths left out", () => {
  const pairs = pairsOf(
    [row("a", 1, 5, 4), row("a", 2, 1, 6), row("b", 1, 3, 2), row("b", 2, 1)],
    [row("b", 2, 2, 1), row("b", 1, 3, 2), row("a", 2, 4, 0), row("a", 1, 5, 4)],
  );
  const metrics = metricsOf(pairs, 1);
  expect(metrics).toMatchObject({
    ...{ pairs: 4, sequences: 2, sr: 37.5, srMem: 62.5, ma: 25, binarySr: 25, binarySrMem: 50, binaryMa: 25 },
    ...{ pl: 4, plMem: 1.75, sa: 41.67, stepAdvantage: 0, timeAdvantage: null },
    // With two sequences, a quarter of the resamples hold each one alone.
    intervals: { ma: [12.5, 37.5], sa: [-50, 60], timeS: null },
    byPosition: [
      { position: 1, ma: 0, sa: 0 },
      { position: 2, ma: 50 },
    ],
    byScene: [
      { scene: "a", ma: 37.5 },
      { scene: "b", ma: 12.5 },
    ],
  });
  expect(metricsOf(pairs.toReversed(), 1)).toEqual(metrics);
});

test("intervals are paired, and one sequence has none", () => {
  const scenes = ["a", "b", "c", "d"];
  const pairs = pairsOf(
    scenes.map((scene, n) => row(scene, 1, 1 + n, 0)),
    scenes.map((scene, n) => row(scene, 1, 2 + n, 0)),
  );
  const { intervals, sa } = metricsOf(pairs, 1);
  expect([intervals.ma, sa]).toEqual([[25, 25], null]);
  expect(intervals.sr![1] - intervals.sr![0]).toBeGreaterThan(25);
  expect(metricsOf(pairs.slice(0, 1), 1).intervals.ma).toBeNull();
});

test.each([
  [[row("a", 1, 5), row("a", 1, 5)], 'line 2: duplicate question_id "a:q001"'],
  [[row("a", 1, 5), row("a", 2, 5)], /e\.jsonl lacks 1 .* unpaired: "a:q002"/],
  [[row("a", 2, 5)], /s\.jsonl lacks 1 .* unpaired: "a:q001"/],
  [[row("a", 1, null)], 'line 1: "a:q001" is ungraded'],
  [[row("a", 1, 0)], "line 1: score: Too small"],
  [[row("a", 1, 5, -1)], "line 1: path_length_m: Too small"],
  [[row("a", 1, 5, 1, { mode: "episodic" })], "name the episodic file first"],
  [[row("a", 1, 5, 1, { question_index: 2 })], "both modes must ask the same sequence"],
  [[], "it holds no results"],
])("bad results are refused with the cause: %#", (sequential, cause) => {
  const read = () => pairsOf([row("a", 1, 5)], sequential);
  expect(read).toThrow(cause);
  expect(read).toThrow(InputError);
});
