import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { PRESETS } from "../../../../operators/retain/presets.ts";
import { resolvePolicy } from "../../../../pipeline/config/policy.ts";
import { InputError } from "../../../../pipeline/errors.ts";
import { contendersOf } from "../../../../pipeline/eval/egostream/contender.ts";
import { shuffled } from "../../../../pipeline/eval/egostream/play-and-ask.ts";
import { fakeBench, item, type SweepOptions } from "./fixtures.ts";

const twoStreams = ["home", "yard"].map((name, place) => ({ name, videos: [name], items: [item(place, 4)] }));

describe("contenders", () => {
  const labels = (names?: string[], budgets?: string[], wanted = {}) =>
    contendersOf(names, budgets, { offloadBytes: 1, ...wanted }).map(({ label }) => label);

  test("default to the configured policy and no video", () => {
    expect(labels()).toEqual([expect.stringMatching(/ @ 1024$/), "no-video"]);
    const wanted = { ...resolvePolicy("stc"), budgetTokens: 300 };
    expect(labels(undefined, undefined, wanted)).toEqual(["stc @ 300", "no-video"]);
  });

  test("are each policy at each budget, and each control once", () => {
    expect(labels(["all", "fifo", "unlimited"], ["512", "25%", "25.0 %"])).toEqual([
      ...PRESETS.flatMap(({ name }) => [`${name} @ 512`, `${name} @ 25%`]),
      "no-video",
      "unlimited",
    ]);
  });

  test.each(["", "0", "024", "1.5", "-3", "0%", "101%", "30001", "1e3"])(
    "refuse a budget of '%s'",
    (budget) => {
      expect(() => labels(["fifo"], [budget])).toThrow("is not a budget");
    },
  );

  test("refuse an unknown policy, and a budget under the recent frames", () => {
    expect(() => labels(["lifo"])).toThrow(InputError);
    expect(() => labels(["intra-cos"], ["100"])).toThrow("too small");
  });
});

describe("a pass", () => {
  test("has added exactly the keyframes up to each asking's time", async () => {
    const { run, seen } = fakeBench();
    const { cells } = await run();
    const timesS = cells[0]!.result!.outcomes.map(({ atMs }) => atMs / 1000);
    expect(timesS).toEqual([4, 9, 31, 33, 34, 40]);
    const keyframesMs = Array.from({ length: 20 }, (_, place) => place * 2000);
    expect(seen.asked.map(({ timesMs }) => timesMs)).toEqual(
      timesS.map((atS) => keyframesMs.filter((timeMs) => timeMs <= atS * 1000)),
    );
  });

  test("can ask each question only in its longest regime", async () => {
    const { cells } = await fakeBench().run({ longestOnly: true });
    expect(cells[0]!.result!.outcomes.map(({ regime, atMs }) => [regime, atMs])).toEqual([
      ["short_term_recall", 33_000],
      ["mid_term_recall", 40_000],
    ]);
  });

  test("gives every policy the same question, choices and order, and nothing else", async () => {
    const { run, seen } = fakeBench();
    await run({ policies: ["fifo", "no-video"], orders: 2 });
    const of = (name: string) => seen.asked.filter(({ policy }) => policy === name);
    expect(of("fifo")[0].request).toEqual([
      "Question 0?",
      expect.arrayContaining(["right", "b", "c", "d"]),
      2,
    ]);
    expect(of("no-video").map(({ request }) => request)).toEqual(of("fifo").map(({ request }) => request));
    expect(of("no-video").flatMap(({ timesMs }) => timesMs)).toEqual([]);
  });

  test("puts the right choice in each place about as often", () => {
    const counts = [0, 0, 0, 0];
    for (let entry = 0; entry < 2000; entry++)
      counts[shuffled(["a", "b", "c", "right"], `Question ${entry}?`, "instant_recall").indexOf("right")]!++;
    for (const count of counts) expect(Math.abs(count - 500)).toBeLessThan(60);
  });

  test("takes a percentage of the tokens played, whichever regimes are asked", async () => {
    const { run, seen } = fakeBench();
    const { report } = await run({ budgets: ["25%"], regimes: ["instant_recall"] });
    expect(seen.started).toEqual([`fifo ${(20 * 64) / 4}`]);
    expect(report.rows).toMatchObject([{ compression: 4, accuracy: { askings: 2 } }]);
  });
});

describe("resuming", () => {
  test("opens nothing when all is saved, and reports the same", async () => {
    const { run, seen, folder } = fakeBench();
    const first = await run({ policies: ["fifo", "no-video"] });
    const second = await run({ policies: ["fifo", "no-video"] });
    expect(second.report).toEqual(first.report);
    expect(seen).toMatchObject({ opened: 1, closed: 2 });
    expect(readdirSync(folder)).toHaveLength(2);
    await run({ policies: ["stc", "fifo"] });
    expect(seen.started).toEqual(["fifo 1024", "no-video null", "stc 1024"]);
  });

  const trial = { name: "home", videos: ["a.mp4"], items: [item(0, 4)] };
  test.each<[string, SweepOptions]>([
    ["budget", { budgets: ["512"] }],
    ["orders", { orders: 2 }],
    ["regimes", { regimes: ["instant_recall"] }],
    ["reach", { reach: "mid_long_term_recall" }],
    ["footage", { trials: [{ ...trial, videos: ["b.mp4"] }] }],
    ["time", { trials: [{ ...trial, items: [item(0, 5)] }] }],
    ["answer", { trials: [{ ...trial, items: [{ ...item(0, 4), answer: "b" }] }] }],
  ])("runs again after a change of %s", async (_, changes) => {
    const { run, seen } = fakeBench();
    await run({ trials: [trial] });
    await run({ trials: [trial], ...changes });
    expect(seen.started).toHaveLength(2);
  });

  test("redoes a result that is cut short, edited or another's", async () => {
    const { run, seen } = fakeBench();
    const policies = ["fifo", "stc", "offload", "unlimited"];
    const [cut, edited, swapped, whole] = (await run({ policies })).cells.map(({ path }) => path);
    writeFileSync(cut!, readFileSync(cut!).subarray(0, 200));
    writeFileSync(edited!, readFileSync(edited!, "utf8").replace('"right":true', '"right":false'));
    copyFileSync(whole!, swapped!);
    await run({ policies });
    expect(seen.started.slice(4)).toEqual(["fifo 1024", "stc 1024", "offload 1024"]);
  });

  test("reports one failure, keeps the rest, and tries it again next time", async () => {
    const { run, seen, faults } = fakeBench();
    faults.set("unlimited on home", new InputError("too long"));
    const options = { policies: ["unlimited", "fifo"], trials: twoStreams };
    const { report } = await run(options);
    expect(report.failures).toEqual([
      { stream: "home", policy: "unlimited", budget: null, error: "too long" },
    ]);
    expect(seen.warnings).toEqual(["unlimited on home failed: too long"]);
    expect(report.rows).toMatchObject([
      { policy: "unlimited", complete: false, accuracy: { questions: 1 } },
      { policy: "fifo", complete: true, accuracy: { questions: 2 }, versusUnlimited: { questions: 1 } },
    ]);
    faults.clear();
    expect((await run(options)).report.failures).toEqual([]);
    expect(seen.started.slice(3)).toEqual(["unlimited null"]);
  });

  test("goes on after bad footage, and stops at an interruption", async () => {
    const { run, faults } = fakeBench();
    faults.set("home", new InputError("cut short"));
    expect((await run({ trials: twoStreams })).report).toMatchObject({
      failures: [{ stream: "home" }],
      streams: [{ name: "yard" }],
    });
    faults.set("home", new Error("interrupted"));
    await expect(run({ trials: twoStreams })).rejects.toThrow("interrupted");
  });
});
