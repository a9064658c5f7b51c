/** The command's checks, all of which come before a model is planned. */
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { expect, onTestFinished, test, vi } from "vitest";
import { probeFile } from "../../../../pipeline/capture/capture.ts";
import { addEvalCommand } from "../../../../pipeline/cli/eval.ts";
import { InputError } from "../../../../pipeline/errors.ts";
import { tempFolder } from "../../../support/fakes.ts";

vi.mock("../../../../pipeline/capture/capture.ts", { spy: true });
vi.mock("../../../../pipeline/inference/prepare.ts", () => ({
  planModels: () => Promise.reject(new Error("reached the models")),
}));

function setUp() {
  const folder = tempFolder();
  const [file, video, out] = ["q.json", "a.mp4", "out"].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];
  const evidence = [{ file: "a.mp4", startS: 0, endS: 1 }];
  const questions = [{ id: 1, question: "Which?", choices: ["a", "b"], answer: "a", evidence }];
  writeFileSync(file, JSON.stringify({ name: "shapes", stream: ["a.mp4"], questions }));
  writeFileSync(video, "not a video");
  const run = (...flags: string[]) => {
    const program = new Command().exitOverride();
    addEvalCommand(program);
    return program.parseAsync(["eval", "egostream", file, "--out", out, ...flags], { from: "user" });
  };
  return { run, file, video, out };
}

test.each([
  [["--orders", "0"], "--orders: expected a whole number"],
  [["--orders", "11"], "--orders: expected a whole number"],
  [["--regime", "instant,soon"], '--regime: "soon" is not a regime'],
  [["--reach", "long"], "--filler and --reach go together"],
  [["--budget-tokens", "1,024"], "Commas separate budgets"],
  [["--policy", "fifo", "--policy", "lifo"], "lifo"],
  [[], "a.mp4"],
])("%j is refused, and nothing is written", async (flags, message) => {
  const { run, out } = setUp();
  const error = await run(...flags).catch((reason) => reason);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message);
  expect(existsSync(out)).toBe(false);
});

test("with good footage, it checks the filler and the folder, and takes lists", async () => {
  const { run, file, video } = setUp();
  vi.mocked(probeFile).mockResolvedValue();
  onTestFinished(() => void vi.mocked(probeFile).mockReset());
  await expect(run("--reach", "mid", "--filler", video)).rejects.toThrow("would show its evidence again");
  await expect(run("--out", file)).rejects.toThrow("--out: cannot write there");
  const lists = ["--policy", "fifo,stc", "--policy", "unlimited", "--budget-tokens", "512,25%"];
  await expect(run(...lists)).rejects.toThrow("reached the models");
});
