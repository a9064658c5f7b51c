/** `lookback eval egostream` with real models, on footage that the test draws. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lookback, lookbackJson, makeShapesVideo } from "../support/cli.ts";
import { tempFolder } from "../support/fakes.ts";
import { makeVideo } from "../support/footage.ts";
import { MODEL_TIMEOUT_MS } from "../support/real-models.ts";

test("sweeps both formats with filler, and resumes", { timeout: MODEL_TIMEOUT_MS }, async () => {
  const folder = tempFolder();
  const save = (name: string, content: unknown) => {
    writeFileSync(join(folder, name), JSON.stringify(content));
    return join(folder, name);
  };
  makeShapesVideo(join(folder, "shapes.mp4"));
  const filler = join(folder, "grey.mp4");
  makeVideo(filler, { width: 64, height: 64, fps: 10, seconds: 2, paint: () => [128, 128, 128] });
  const ours = save("ours.json", {
    name: "ours",
    labelled: "drawn",
    stream: ["shapes.mp4"],
    questions: [
      {
        id: "circle",
        dimension: "detail",
        question: "What colour was the circle?",
        choices: ["Green", "Blue", "Red"],
        answer: "Red",
        evidence: [{ file: "shapes.mp4", startS: 0, endS: 2.9 }],
      },
      { id: "absent", question: "What colour was the bicycle?", choices: ["Green", "Blue"], answer: null },
    ],
  });
  const theirs = save("theirs.json", [
    {
      annotation_id: 1,
      video_id: "shapes",
      question: "What colour was the triangle?",
      correct_answer: "Yellow",
      wrong_answers: ["Green", "Blue", "Purple"],
      primaryLabel: "Detail Memory",
      absolute_question_times: { instant_recall: 6, short_term_recall: null },
    },
  ]);
  const out = join(folder, "out");
  const args = [
    ...["eval", "egostream", ours, theirs, "--out", out],
    ...["--policy", "offload-int8,unlimited,no-video", "--budget-tokens", "256"],
    ...["--reach", "short-mid", "--filler", filler],
  ];

  const [report] = await lookbackJson(args);
  expect(report).toMatchObject({
    files: [{ labelled: "drawn", skipped: { noAnswer: 1 } }, { format: "egostream" }],
    streams: [{ footageS: 6, fillerS: 2.9 }],
    filler: { askings: { short_term_recall: 1, short_mid_term_recall: 1 } },
    failures: [],
  });
  const [offload, unlimited, blind] = report.rows;
  expect(offload).toMatchObject({ accuracy: { askings: 4, questions: 2 }, versusUnlimited: { askings: 4 } });
  expect(offload.peakTokens).toBeLessThanOrEqual(256);
  expect(offload.peakDiskBytes).toBeGreaterThan(0);
  expect(unlimited.meanLogProbability).toBeGreaterThan(blind.meanLogProbability);
  expect(blind).toMatchObject({ peakRamBytes: 0, medianPrefillMs: null });
  expect(JSON.parse(readFileSync(join(out, "report.json"), "utf8"))).toEqual(report);
  expect(readFileSync(join(out, "chart.svg"), "utf8")).toContain("offload-int8 @ 256");
  expect(readdirSync(join(out, "stores"))).toHaveLength(2);

  const again = await lookback(args);
  expect(again).toMatchObject({ status: 0, stdout: expect.stringContaining("Filler: 2.9 s") });
  expect(again.stderr).not.toContain("Loading models");
});
