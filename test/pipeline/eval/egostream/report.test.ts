import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { PRESETS } from "../../../../operators/retain/presets.ts";
import { chartOf } from "../../../../pipeline/eval/egostream/chart.ts";
import { notesOf, tablesOf } from "../../../../pipeline/eval/egostream/tables.ts";
import { DIMENSIONS, REGIMES } from "../../../../pipeline/eval/egostream/taxonomy.ts";
import { fakeBench, item } from "./fixtures.ts";

/** fifo forgets question 0 after 10 frames: it is right at 4 s and 9 s, and wrong at 34 s and 40 s. */
async function forgetfulReport() {
  const { run } = fakeBench(
    (policy, question, frames) => policy !== "fifo" || question !== "Question 0?" || frames <= 10,
  );
  const items = [item(0, 4), { ...item(1, 31, 33), dimension: "smell" }];
  const trials = [{ name: "home", videos: ["a.mp4"], items }];
  return (await run({ policies: ["fifo", "unlimited"], budgets: ["320"], trials })).report;
}

describe("the report", () => {
  test("has each figure", async () => {
    const { rows, regimes, filler, streams } = await forgetfulReport();
    expect(rows[0]).toMatchObject({
      accuracy: { right: 4, askings: 6, questions: 2, percent: 66.7 },
      byDimension: { detail: { percent: 50 }, smell: { percent: 100 }, social: { percent: null } },
      byFile: { home: { askings: 6 } },
      macroDimensionPercent: 75,
      macroRegimePercent: 50,
      lastAsking: { right: 1, askings: 2 },
      meanLogProbability: expect.closeTo((4 * Math.log(0.7) + 2 * Math.log(0.1)) / 6, 2),
      versusUnlimited: { points: -33.3, askings: 6, questions: 2 },
      peakRamBytes: 9e6,
      peakDiskBytes: 20,
      compression: 4,
      medianPrefillMs: 110.5,
      medianPolicyMs: 0.25,
    });
    expect(rows[1]).toMatchObject({ budget: null, compression: null, versusUnlimited: null });
    expect(Object.keys(rows[0]!.byDimension)).toEqual([...DIMENSIONS, "smell"]);
    expect(Object.keys(rows[0]!.byRegime)).toEqual(REGIMES);
    expect(regimes.notReached).toEqual(REGIMES.slice(4));
    expect(filler).toBeNull();
    expect(streams).toEqual([{ name: "home", footageS: 40, fillerS: 0, frames: 20, visualTokens: 1280 }]);
  });

  test("says how much filler was used, and for which regimes", async () => {
    const { report } = await fakeBench().run({ reach: "mid_long_term_recall" });
    expect(report.filler).toEqual({
      files: ["f.mp4"],
      reach: "mid_long_term_recall",
      totalS: 145,
      askings: { mid_term_recall: 1, mid_long_term_recall: 1 },
    });
    expect(notesOf(report).join("\n")).toMatch(
      /Filler: 145 s.*mid 1, mid-long 1.\n.*with no asking: long, ultra-long/,
    );
  });

  test("prints as tables", async () => {
    const [overall, , byRegime] = tablesOf(await forgetfulReport());
    expect(overall?.rows[1]?.join("|")).toMatch(/^fifo @ 320\|66.7 \[.*\|-33.3 \[-.*, \+.*\]$/);
    expect(byRegime?.rows[0]).toEqual(expect.arrayContaining(["instant (2)", "mid (1)", "ultra-long (0)"]));
  });
});

describe("the chart", () => {
  const render = (svg: string) => sharp(Buffer.from(svg)).png().toBuffer({ resolveWithObject: true });

  test("has a row for every policy, best first", async () => {
    const { report } = await fakeBench((policy) => policy === "stc").run({ policies: ["all"] });
    const svg = chartOf(report);
    const labels = [...svg.matchAll(/>(\S+) @ 1024<\/text>/g)].map((match) => match[1]);
    expect(labels[0]).toBe("stc");
    expect(labels.toSorted()).toEqual(PRESETS.map(({ name }) => name).sort());
    expect(svg).not.toMatch(/NaN|Infinity|undefined/);
    expect((await render(svg)).info.height).toBeGreaterThan(report.rows.length * 20);
  });

  test("escapes the user's text", async () => {
    const report = await forgetfulReport();
    report.rows[0]!.policy = "<b>a & \u0000\ud800";
    report.files[0]!.labelled = "</text><script>";
    const svg = chartOf(report);
    expect(svg).not.toMatch(/<b>|<script>/);
    expect(svg).toContain("&#60;b&#62;a &#38;");
    expect((await render(svg)).info.width).toBe(1080);
  });

  test("is still drawn when nothing was asked", async () => {
    const { report } = await fakeBench().run({ regimes: ["ultra_long_term"] });
    expect(report.rows[0]?.accuracy).toMatchObject({ askings: 0, percent: null });
    expect(chartOf(report)).not.toMatch(/NaN|Infinity/);
    expect((await render(chartOf(report))).info.width).toBe(1080);
  });
});
