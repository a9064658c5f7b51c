import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SAMPLE_RATE_HZ } from "../../../operators/hear/sound.ts";
import { range, sum } from "../../../operators/maths.ts";
import { InputError } from "../../../pipeline/errors.ts";
import { type RunningModels, startModels } from "../../../pipeline/inference/running-models.ts";
import { readWav } from "../../../scripts/parity/wav.ts";
import { flatImage } from "../../support/fakes.ts";
import { MODEL_TIMEOUT_MS, quietLog, testConfig } from "../../support/real-models.ts";
import { describeWithSharedData, SHARED_DATA } from "../../support/shared-data.ts";
import { wordErrorRate } from "../../support/word-error-rate.ts";

const config = { ...testConfig().models, provider: "cpu" as const };
/** eSpeak NG saying "I left the keys on the kitchen table." */
const SPOKEN = readWav(join(import.meta.dirname, "../../models/reference-outputs/keys.wav"));

let seed = 1;
const noise = () => {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2 ** 30 - 1;
};
const tone = (hz: number, timeS: number) => Math.sin(2 * Math.PI * hz * timeS);
const octaves = range(0, 9).map(() => 0);
const SOUNDS: Record<string, (timeS: number, index: number) => number> = {
  silence: () => 0,
  "a quiet room": () => noise() / 500,
  "white noise": noise,
  "pink noise": (_, index) => {
    octaves[Math.min(31 - Math.clz32((index + 1) & -(index + 1)), 8)] = noise();
    return sum(octaves) / 4;
  },
  hum: (timeS) => sum(range(1, 8).map((harmonic) => tone(60 * harmonic, timeS) / harmonic)),
  beeps: (timeS) => (timeS % 0.5 < 0.2 ? tone(1200, timeS) : 0),
  clatter: (timeS) => Math.exp(-60 * ((timeS * timeS) % 0.7)) * (noise() + tone(2300, timeS)),
  music: (timeS) => {
    const hz = [262, 330, 392, 440, 349][Math.floor(timeS * 3) % 5]!;
    return (
      Math.exp(-3 * ((timeS * 3) % 1)) * (tone(hz, timeS) + tone(2 * hz, timeS) / 2) + tone(131, timeS) / 3
    );
  },
};

describe("speech", { timeout: 120_000 }, () => {
  let models: RunningModels;
  beforeAll(async () => {
    models = await startModels(config, quietLog, false, { enabled: true, language: "auto" });
  }, MODEL_TIMEOUT_MS);
  afterAll(() => models?.stop());

  test("models that were started without the scene encoder have no detector", async () => {
    expect(models.reports.map(({ role }) => role)).toEqual([
      "vlm",
      "imageText",
      "text",
      "reranker",
      "speech",
    ]);
    await expect(models.detect(flatImage(0), "question")).rejects.toThrow("without the detector");
  });

  test("waits for a question, and then is transcribed", async () => {
    let isDone = false;
    const words = models.transcribe(SPOKEN, "en").finally(() => (isDone = true));
    await models.embedText("The model is loading.", "question");
    await models.holdDeliberate(true);
    await new Promise((resolve) => setTimeout(resolve, 2000));
    await models.embedText("A question.", "question");
    expect(isDone).toBe(false);
    await models.holdDeliberate(false);
    // The smallest model mishears the middle of this synthetic voice.
    expect(await words).toMatch(/^I left the key.* table/);
  });

  test.each(Object.entries(SOUNDS))("%s adds no words", async (_, level) => {
    const samples = Int16Array.from(
      { length: 3 * SAMPLE_RATE_HZ },
      (_, index) => 6000 * level(index / SAMPLE_RATE_HZ, index),
    );
    expect(await models.transcribe(samples, "auto")).toBe("");
  });

  test("an unknown language and too long a sound are named, and an empty one has no words", async () => {
    await expect(models.transcribe(SPOKEN, "xx")).rejects.toThrow(/does not know "xx".* en,/);
    const tooLong = new Int16Array(31 * SAMPLE_RATE_HZ).fill(9, 1);
    await expect(models.transcribe(tooLong, "en")).rejects.toThrow(/at most 30 s/);
    expect(await models.transcribe(new Int16Array(0), "en")).toBe("");
    await expect(startModels(config, quietLog, false, { enabled: true, language: "xx" })).rejects.toThrow(
      InputError,
    );
  });

  describeWithSharedData("of real voices", () => {
    test("has a word error rate of at most 10%", async () => {
      const rows = readFileSync(join(SHARED_DATA, "SOURCES.tsv"), "utf8");
      const utterances = [];
      for (const [, file, said] of rows.matchAll(/^(speech\/\S+)\t.*\tTranscript[^:]*: (.*)$/gm)) {
        const heard = await models.transcribe(readWav(join(SHARED_DATA, file!)), "auto");
        utterances.push({ said: said!, heard });
      }
      expect(wordErrorRate(utterances), JSON.stringify(utterances)).toBeLessThanOrEqual(0.1);
    });
  });
});
