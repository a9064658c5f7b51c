import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PRESETS } from "../../../operators/retain/presets.ts";
import { checkBudget } from "../../../pipeline/config/budget.ts";
import { loadConfig } from "../../../pipeline/config/load.ts";
import { resolvePolicy } from "../../../pipeline/config/policy.ts";
import { InputError } from "../../../pipeline/errors.ts";
import { PACKAGE_ROOT } from "../../../pipeline/package-root.ts";
import { tempFolder } from "../../support/fakes.ts";
import { saved, wanted } from "./harness.ts";

const manual = readFileSync(join(PACKAGE_ROOT, "docs/policies.md"), "utf8");

test("with nothing set, the policy and budget are left to the store", () => {
  expect(wanted({})).toStrictEqual({ offloadBytes: 2 ** 30 });
  expect(loadConfig(saved("lookback.yaml", ""), [], {}).stream).toEqual({
    enabled: true,
    offloadMb: 1024,
    saveEveryFrames: 128,
    maxBacklogFrames: 1024,
  });
});

test.each(PRESETS)("$name resolves to its policy fields alone", ({ row, summary, after, ...policy }) => {
  expect(resolvePolicy(policy.name)).toStrictEqual({ policy });
  expect(resolvePolicy({ extends: policy.name })).toStrictEqual({ policy });
  expect(manual).toContain(`|\`${policy.name}\`|${row ?? ""}|`);
});

test("what is left out takes its default", () => {
  const steps = [
    { kind: "cleanup" },
    { kind: "intra" },
    { kind: "inter" },
    { kind: "worth" },
    { kind: "offload" },
  ];
  expect(resolvePolicy({ name: null, sink: null, steps, prune: {}, retrieve: {} }).policy).toEqual({
    name: "custom",
    sink: "prompt",
    recentFrames: 2,
    keepText: "none",
    frameContext: "cache",
    prune: { keepShare: 0.25, temporalWeight: 0.5, historyFrames: null },
    steps: [
      { kind: "cleanup", maxTokens: 2 },
      { kind: "intra", scorer: "cosine", reducer: "drop", share: 1, keepOld: false, sinkPool: "mean" },
      { kind: "inter", scorer: "cosine", share: 1 },
      { kind: "worth", minTokens: 24, share: 1 },
      { kind: "offload", int8: false },
    ],
    retrieve: {
      by: "keys",
      maxTokens: null,
      margin: null,
      blockFrames: 1,
      includeLive: true,
      keepRecent: true,
    },
  });
  expect(resolvePolicy({ steps: [{ kind: "heads" }] })).toEqual(resolvePolicy("ada-kv"));
});

test("policies that act alike have the same JSON", () => {
  const first = { sink: 4, steps: [{ kind: "intra", scorer: "value-norm" }] };
  const second = {
    steps: [{ sinkPool: "max", keepOld: true, scorer: "value-norm", kind: "intra" }],
    sink: 4,
  };
  expect(JSON.stringify(resolvePolicy(second))).toBe(JSON.stringify(resolvePolicy(first)));
});

test("extends changes sections key by key, and leaves the preset as it was", () => {
  const before = structuredClone(PRESETS);
  const { policy } = resolvePolicy({ extends: "pa-cos-offload-int8", retrieve: { maxTokens: 300 } });
  expect(policy).toMatchObject({ name: "custom", retrieve: { maxTokens: 300, blockFrames: 2 } });
  expect(resolvePolicy({ extends: "stc", prune: null }).policy.prune).toBeNull();
  Object.assign(policy.steps[0]!, { share: 0.9 });
  expect(PRESETS).toEqual(before);
});

test("a policy may be a file beside the config, or be written in the config, a flag or the environment", () => {
  const folder = tempFolder();
  saved("Mine.YML", "extends: fifo\r\nsink: 4\r\n", folder);
  const near = saved(
    "lookback.yaml",
    "stream:\n  policy: Mine.YML\n  budgetTokens: 500\n  offloadMb: 2",
    folder,
  );
  expect(wanted({ config: near })).toMatchObject({
    policy: { name: "Mine", sink: 4 },
    budgetTokens: 500,
    offloadBytes: 2 ** 21,
  });
  const inline = saved("lookback.yaml", "stream:\n  policy:\n    extends: fifo\n    sink: 5");
  expect(wanted({ config: inline }).policy).toMatchObject({ sink: 5, keepText: "all" });
  expect(wanted({ config: inline, policy: "stc" }).policy?.name).toBe("stc");
  expect(wanted({ policy: '{"sink": 6}' }).policy?.sink).toBe(6);
  expect(loadConfig(inline, [], { LOOKBACK_STREAM_POLICY: '{"sink": 7}' }).stream.policy).toEqual({
    sink: 7,
  });
});

test("the manual's example loads", () => {
  const example = /```yaml\n(.*?)```/s.exec(manual)![1]!;
  expect(wanted({ policy: saved("example.yaml", example) }).policy).toMatchObject({
    name: "merge-then-disk",
    steps: [{ reducer: "merge" }, { kind: "inter", scorer: "cosine" }, { kind: "offload", int8: true }],
    retrieve: { by: "keys", maxTokens: 512 },
  });
});

test.each<[object, RegExp]>([
  [{}, /sets nothing/],
  [{ name: "fifo" }, /sets nothing; expected any of extends/],
  [{ name: "a\nb", sink: 1 }, /name: expected one line/],
  [{ extends: "lifo" }, /extends: unknown policy "lifo"; expected one of fifo, /],
  [{ recent_frames: 1 }, /unknown key "recent_frames"; expected one of .*recentFrames/],
  [{ sink: "first" }, /sink: expected "prompt", or a number/],
  [{ frameContext: "prompt", sink: 0 }, /frameContext: .*set sink to "prompt"/],
  [{ extends: "ada-kv", frameContext: "prompt" }, /needs attention over the cache/],
  [{ keepText: "some" }, /keepText: .*none, borders, all/],
  [{ retrieve: { top: 1 } }, /retrieve: unknown key "top"; expected one of by, /],
  [{ retrieve: { includeLive: false } }, /nothing to retrieve/],
  [{ prune: { keepShare: 0 } }, /prune.keepShare: .*>0/],
  [{ steps: ["intra"] }, /steps\[0\]: expected a step/],
  [{ steps: [{ kind: "outer" }] }, /unknown step kind "outer"; expected one of cleanup, intra, /],
  [{ steps: [{ kind: "intra", scorer: "luck" }] }, /steps\[0\].scorer: unknown scorer "luck"; .*value-norm/],
  [{ steps: [{ kind: "inter", scorer: "value-norm" }] }, /expected one of cosine, pseudo-attention$/],
  [{ steps: [{ kind: "inter", reducer: "merge" }] }, /unknown key "reducer"; .* kind, scorer, share/],
  [{ steps: [{ kind: "inter", share: 21 }] }, /share: .*<=1/],
  [{ steps: [{ kind: "intra", scorer: "value-norm", reducer: "merge" }] }, /pair scorer: cosine or pseudo/],
  [{ steps: [{ kind: "offload" }, { kind: "intra" }], retrieve: {} }, /steps\[0\]: offload must be the last/],
  [{ extends: "offload", retrieve: null }, /offload needs retrieve/],
  [{ steps: [{ kind: "cleanup" }, { kind: "heads" }] }, /steps\[1\]: heads .*only step/],
  [{ extends: "ada-kv", retrieve: {} }, /heads .*with retrieve/],
  [{ steps: [{ kind: "heads", kernelTokens: 4 }] }, /kernelTokens: expected an odd/],
  [{ extends: "intra-cs", sink: 0 }, /sink-attention needs a sink/],
  [{ steps: Array(17).fill({ kind: "cleanup" }) }, /steps: expected at most 16 steps/],
])("the config refuses the policy %j", (policy, message) => {
  const load = () => loadConfig(saved("lookback.json", { stream: { policy } }), [], {});
  expect(load).toThrow(InputError);
  expect(load).toThrow(/lookback.json: stream.policy: /);
  expect(load).toThrow(message);
});

test("a bad name, file or JSON text is named, beside the config's other faults", () => {
  expect(() => wanted({ config: saved("lookback.yaml", "colour: red"), policy: "lifo" })).toThrow(
    /colour: unknown key.*\n--policy: stream.policy: unknown policy "lifo"; expected one of fifo, .*\.yml file/,
  );
  expect(() => wanted({ policy: "/no/such.yaml" })).toThrow("/no/such.yaml: no such file");
  expect(() => wanted({ policy: saved("bad.yaml", "sink: .nan") })).toThrow(/bad.yaml: sink: expected/);
  expect(() => wanted({ policy: saved("empty.yaml", "") })).toThrow(/empty.yaml: the policy sets nothing/);
  expect(() => wanted({ policy: "{sink: 4}" })).toThrow(/--policy: .*valid JSON/);
});

test("the budget must hold the sink and the recent frames", () => {
  expect(() => wanted({ policy: "intra-cos", budget: 128 })).toThrow(
    /^--budget-tokens: .*budget of 128 tokens.*intra-cos needs at least 129/,
  );
  expect(wanted({ policy: "intra-cos", budget: 129 }).budgetTokens).toBe(129);
  expect(() => wanted({ policy: "stc", budget: 32 })).toThrow("at least 33");
  expect(() => wanted({ policy: '{"sink": 400}', budget: 500 })).toThrow("at least 528");
  expect(() => wanted({ budget: 30_001 })).toThrow(/^--budget-tokens: .*30000/);

  const { policy } = resolvePolicy("intra-cos");
  expect(() => checkBudget(policy, 163, 30, 67)).toThrow(/163 tokens.*at least 164/);
  expect(() => checkBudget(policy, 164, 30, 67)).not.toThrow();
});

test("any value in any field is refused as bad input, or gives a policy that resolves to itself", () => {
  const keys = ["extends", "name", "sink", "recentFrames", "keepText", "prune", "steps", "retrieve", "cache"];
  const value = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.nat(8));
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...keys), value, { maxKeys: 2 }), (given) => {
      let policy: object;
      try {
        policy = resolvePolicy(given).policy;
      } catch (error) {
        return void expect(error).toBeInstanceOf(InputError);
      }
      expect(resolvePolicy(policy).policy).toEqual(policy);
    }),
    { numRuns: 500, seed: 1 },
  );
});

test.each([
  ["fifo", 8, /opening prompt has 30/],
  [{ extends: "episodic", retrieve: { maxTokens: 64 } }, 1024, /can recall 64 tokens, and one block has 67/],
  [
    { extends: "offload", retrieve: { blockFrames: 16 } },
    1024,
    /can recall 860 tokens, and one block has 1072/,
  ],
  ["ada-kv", 15_617, /may need 32770 positions/],
])("%j is refused with a budget of %i, which it could not work in", (given, budgetTokens, cause) => {
  expect(() => checkBudget(resolvePolicy(given).policy, budgetTokens, 30, 67)).toThrow(cause);
});
