import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { beforeEach, expect, test, vi } from "vitest";
import { addSequentialCommand } from "../../../../pipeline/cli/eval-sequential.ts";
import { readJob } from "../../../../pipeline/cli/evaluate-files.ts";
import { configSchema } from "../../../../pipeline/config/schema.ts";
import { askQuestions } from "../../../../pipeline/eval/run-questions.ts";
import { scoresOf } from "../../../../pipeline/eval/scoring.ts";
import { tempFolder } from "../../../support/fakes.ts";
import { viewOf, walls } from "../../../support/room.ts";
import { writeWalk } from "../../../support/walk-folders.ts";
import { questionAt, saved, seekers } from "./fixtures.ts";

let folder: string;

beforeEach(async () => {
  folder = tempFolder();
  const views = [0, 1, 2, 3, 4].map((node) => viewOf(walls(8, 4), [node + 1, 2, 1], [9, 2, 1], 24, 16));
  await writeWalk(join(folder, "hall"), views);
});

function questionFile(more = {}) {
  const questions = [1, 2, 4].map((node) => questionAt(node, { evidenceFrames: [`0000${node}`], ...more }));
  const absent = questionAt(99, { answer: null, positionM: null, evidenceFrames: [], ...more });
  return saved(
    "hall.json",
    JSON.stringify({ name: "hall", walk: "hall", questions: [...questions, absent] }),
    folder,
  );
}

async function sequential(words: string[], agents = seekers()) {
  const program = new Command().exitOverride();
  addSequentialCommand(program, () => async () => agents);
  using stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  using _stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  await program.parseAsync(["sequential", ...words], { from: "user" });
  return stdout.mock.calls.map(([text]) => text).join("");
}

test("a sweep's published files give its metrics again, and its questions can be asked again", async () => {
  const [out, agents] = [join(folder, "out"), seekers()];
  const flags = ["--memory", "objects", "--memory", "occupancy", "--moves", "9,1", "--sequences", "3"];
  const report = JSON.parse(await sequential([questionFile(), ...flags, "--out", out, "--json"], agents));
  expect(agents.disposed).toBe(true);
  expect(JSON.parse(readFileSync(join(out, "report.json"), "utf8"))).toEqual(report);
  expect(report.scenes).toMatchObject([{ name: "hall", nodes: 5, edges: 4, lengthM: 4 }]);
  const [tight, ample, , occupancy] = report.cells;
  expect(tight).toMatchObject({ memory: "objects", maxMoves: 1, pairs: 12, sequences: 3 });
  expect(tight.ma).toBeGreaterThan(0);
  expect(ample).toMatchObject({ sr: 100, ma: 0, placed: { episodic: 100, sequential: 100 } });
  expect(ample.sa).toBeGreaterThan(0);
  expect(occupancy).toMatchObject({ memory: "occupancy", srMem: 100, sa: 0 });
  expect(report.controls.map(({ control, sr }) => [control, sr.count])).toEqual([
    ["blind", 0],
    ["objects", 4],
    ["occupancy", 1],
  ]);

  expect(readdirSync(join(out, "results"))).toHaveLength(8);
  const results = ["episodic", "sequential"].map((mode) => join(out, "results", `objects-1-${mode}.jsonl`));
  const { withoutPath, ...metrics } = JSON.parse(await sequential(["--results", ...results, "--json"]));
  expect(tight).toMatchObject(metrics);
  expect(withoutPath).toEqual({ episodic: 0, sequential: 0 });
  expect(await sequential(["--results", ...results])).toMatch(/^hall +12 /m);

  const csv = join(out, "questions", "hall-s1.csv");
  const text = await sequential([csv, "--data", folder, "--moves", "9", "--sequences", "1"]);
  expect(text).toMatch(/^latent +9 +100\.0 +100\.0 +0\.0 /m);
  expect(text).toContain("not the published judge");
});

test("bad usage is refused before any agent opens", async () => {
  const file = questionFile();
  for (const [words, cause] of [
    [[], "expected either question files, or --results"],
    [["--results", "a.jsonl"], "expected two files"],
    [["--results", "a.jsonl", "b.jsonl", "--out", "c"], "cannot be used with"],
    [[file, "--moves", "2,0"], "from 1 to 1000"],
    [[file, "--memory", "text"], "Expected any of objects"],
    [[file, "--out", file], "--out: cannot write there"],
  ] as [string[], string][])
    await expect(sequential(words, null)).rejects.toThrow(cause);
});

test("eval questions marks a walk's positions, and evidence by the frames' times", async () => {
  const context: any = { config: configSchema.parse({}), log: { warn: () => {} } };
  const { file, videos } = await readJob(questionFile({ choices: undefined }), undefined, context);
  expect(videos).toEqual([join(folder, "hall")]);
  // Frames are half a second apart, and an event does not hold the frame that starts the next.
  const evidence = [{ source: { startS: 0, endS: 1 } }, { source: { startS: 1, endS: 2 } }];
  const reply = { found: true, answer: "At 1", confidence: 1, positionM: [1.4, 0, 1], evidence, tookMs: 1 };
  const ask = vi.fn(async (_request) => reply);
  const outcomes: any[] = [];
  for await (const outcome of askQuestions({} as any, { ask } as any, file, {
    memory: undefined,
    freeText: false,
  }))
    outcomes.push(outcome);
  expect(JSON.parse(JSON.stringify(ask.mock.calls[0]))).toEqual([
    { question: "Where is thing 1?", deadlineMs: 600_000 },
  ]);
  expect(
    outcomes.map(({ right, evidenceRank, position }) => [right, evidenceRank, position?.errorM]),
  ).toEqual([
    [true, 1, 0.4],
    [false, 2, 0.6],
    [false, null, 2.6],
    [false, null, undefined],
  ]);
  expect(scoresOf(outcomes)).toMatchObject({ placed: { count: 2, of: 3 }, blindAccuracy: { of: 0 } });
});
