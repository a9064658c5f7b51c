import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_POLICY, PRESETS } from "../../../operators/retain/presets.ts";
import { resolvePolicy } from "../../../pipeline/config/policy.ts";
import { lookback, lookbackJson } from "../../support/cli.ts";
import { tempFolder } from "../../support/fakes.ts";
import { saved } from "../config/harness.ts";

test("the table has a line for each preset, and marks the default", async () => {
  const { status, stdout } = await lookback(["policies"]);
  const [, ...lines] = stdout.trimEnd().split("\n");
  expect(status).toBe(0);
  expect(lines.map((line) => line.split(" ")[0])).toEqual(PRESETS.map(({ name }) => name));
  expect(stdout).toContain(`\n${DEFAULT_POLICY} (default) `);
});

test("each JSON line loads as the policy that it names", async () => {
  const lines = await lookbackJson(["policies"]);
  expect(lines.map((line) => [line.name, line.default])).toEqual(
    PRESETS.map(({ name }) => [name, name === DEFAULT_POLICY]),
  );
  for (const line of lines) expect(resolvePolicy(saved("line.json", line))).toEqual(resolvePolicy(line.name));
});

test.each([
  [["run", "--policy", "lifo"], /--policy: .*unknown policy "lifo"; expected one of fifo, /],
  [["ingest", "a.mp4", "--policy", "pa-cos", "--budget-tokens", "50"], /budget of 50 .*at least 129/],
  [["ask", "Where?", "--budget-tokens", "many"], /--budget-tokens: .*expected number/],
])("%j is refused before a store is made", async (args, message) => {
  const store = join(tempFolder(), "store");
  expect(await lookback([...args, "--store", store])).toEqual({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
  expect(existsSync(store)).toBe(false);
});
