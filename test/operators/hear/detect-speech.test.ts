import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { SoundChunk } from "../../../operators/hear/sound.ts";
import { describeWithSharedData, SHARED_DATA } from "../../support/shared-data.ts";
import { RATE, readWav, soundOf, speak } from "../../support/speech.ts";
import { COLOURS, detect, MACHINES, mix, noise, rms, sampled, spansOf } from "./sounds.ts";

const SENTENCE = "I left my keys in the kitchen drawer";
const sentence = speak(SENTENCE);
const SENTENCE_S = sentence.length / RATE;
const NOISES = new Map(COLOURS.map((colour) => [colour, noise(colour, 11)]));
const pink = NOISES.get("pink")!;
const TEN_DB = Math.sqrt(10);
const saidAt = (...timesS: number[]) => soundOf(timesS.map((atS) => ({ text: SENTENCE, atS })));

function expectKept(sound: Int16Array | SoundChunk[], wanted: readonly (readonly [number, number])[]) {
  const spans = spansOf(detect(sound));
  const lost = wanted.filter(
    ([fromS, toS]) => !spans.some(([startS, endS]) => startS <= fromS && endS >= toS),
  );
  expect({ lost, spans }).toEqual({ lost: [], spans });
  return spans;
}

describe("speech", () => {
  it("comes out as it went in, with a little padding and whole times", () => {
    const samples = soundOf([{ text: SENTENCE, atS: 3 }], 9);
    const [utterance, ...others] = detect([{ samples, timeUs: 7_000_000.4 }]);
    const { startUs, endUs } = utterance!;
    expect(others).toEqual([]);
    expect([startUs, endUs].every(Number.isInteger)).toBe(true);
    for (const paddingS of [10 - startUs / 1e6, endUs / 1e6 - 10 - SENTENCE_S]) {
      expect(paddingS).toBeGreaterThan(0.1);
      expect(paddingS).toBeLessThan(0.6);
    }
    const [from, to] = [startUs, endUs].map((timeUs) => ((timeUs - 7e6) * RATE) / 1e6);
    expect(utterance!.samples.join()).toBe(samples.subarray(from, to).join());
  });

  it.each(["rms", "slt", "awb"] as const)("is kept when it is one short word from %s, in noise", (voice) => {
    for (const text of ["no", "stop", "keys"]) {
      const word = speak(text, voice);
      const sound = mix([soundOf([{ text, atS: 1.5, voice }]), 1], [pink, rms(word) / TEN_DB]);
      expectKept(sound, [[1.5, 1.5 + word.length / RATE]]);
    }
  });

  it("is kept over a hum that is as loud", () => {
    const hum = sampled(6, MACHINES["50 Hz hum"]!);
    expectKept(mix([saidAt(2), 1], [hum, rms(sentence) / rms(hum)]), [[2, 2 + SENTENCE_S]]);
  });

  it("is split by a long pause, and not by a short one", () => {
    expect(detect(saidAt(0, SENTENCE_S + 0.95))).toHaveLength(1);
    expect(detect(saidAt(0, SENTENCE_S + 2))).toHaveLength(2);
  });

  it("is cut at its quietest pause when it goes on, and loses nothing", () => {
    const timesS = Array.from({ length: 14 }, (_, index) => index * SENTENCE_S + (index >= 9 ? 0.4 : 0));
    const [first, second, ...others] = spansOf(detect(saidAt(...timesS)));
    expect(others).toEqual([]);
    expect(first).toEqual([0, second![0]]);
    expect(first![1]).toBeGreaterThan(9 * SENTENCE_S);
    expect(first![1]).toBeLessThan(Math.min(timesS[9]!, 28));
    expect(second![1]).toBeGreaterThan(timesS[13]! + SENTENCE_S);
  });

  it("is not drawn out by the beeps that follow it", () => {
    const beeps = sampled(11, (timeS) => (timeS > 3 ? MACHINES["long buzzes"]!(timeS) : 0));
    const spans = expectKept(mix([beeps, 3000], [saidAt(0), 1]), [[0, SENTENCE_S]]);
    expect(spans.at(-1)![1]).toBeLessThan(SENTENCE_S + 3);
  });
});

describe("chunks", () => {
  const sound = mix([saidAt(0.7, 5.5), 1], [pink, 100]);
  const cut = (sizeOf: (index: number) => number, jitterUs = 0) => {
    const chunks: SoundChunk[] = [];
    for (let at = 0; at < sound.length; at += chunks.at(-1)!.samples.length) {
      const timeUs = (at * 1e6) / RATE + (chunks.length % 2) * jitterUs;
      chunks.push({ samples: sound.subarray(at, at + sizeOf(chunks.length)), timeUs });
    }
    return chunks;
  };
  const digest = (input: Int16Array | SoundChunk[]) =>
    detect(input).map((utterance) => ({ ...utterance, samples: utterance.samples.join() }));

  it("make no difference, whatever their size and jitter", () => {
    const whole = digest(sound);
    expect(whole).toHaveLength(2);
    expect(digest(cut(() => 7))).toEqual(whole);
    expect(digest(cut((index) => ((index + 1) * 7919) % 5003, 9000))).toEqual(whole);
  });

  const twice = (gapS: number) => [
    { samples: sentence, timeUs: 0 },
    { samples: sentence, timeUs: Math.round((SENTENCE_S + gapS) * 1e6) },
  ];

  it.each([
    ["a short gap is filled", 0.5, 0.5],
    ["an overlap is dropped", -0.5, -0.5],
    ["a clock that jumps back is carried on", -100, 0],
  ])("keep their times: %s", (_, gapS, addedS) => {
    const utterances = detect(twice(gapS));
    expect(spansOf(utterances)).toEqual([[0, expect.closeTo(2 * SENTENCE_S + addedS, 3)]]);
    expect(utterances[0]!.samples.length / RATE).toBeCloseTo(2 * SENTENCE_S + addedS, 3);
  });

  it("end an utterance at a long gap", () => {
    expect(spansOf(detect(twice(86_400)))).toEqual([
      [0, expect.closeTo(SENTENCE_S, 3)],
      [expect.closeTo(86_400 + SENTENCE_S, 3), expect.closeTo(86_400 + 2 * SENTENCE_S, 3)],
    ]);
  });
});

describe("no utterance comes of", () => {
  it("nothing, or silence", () => {
    expect([detect([]), detect(new Int16Array(0)), detect(new Int16Array(3 * RATE))]).toEqual([[], [], []]);
  });

  it.each(COLOURS)("%s noise, from barely there to clipped, steady or in bursts", (colour) => {
    const steady = NOISES.get(colour)!.subarray(0, 4 * RATE);
    for (const level of [1, 300, 30_000]) expect(spansOf(detect(mix([steady, level])))).toEqual([]);
    const bursts = steady.map((value, index) => (index % 6000 < 3000 ? value / 100 : value));
    expect(spansOf(detect(mix([bursts, 3000])))).toEqual([]);
  });

  it.each(Object.entries(MACHINES))("%s", (_, wave) => {
    const sound = sampled(4, wave);
    for (const hiss of [0, 300]) expect(spansOf(detect(mix([sound, 5000], [pink, hiss])))).toEqual([]);
  });
});

describeWithSharedData("recorded speech", () => {
  // The stretches with words in them are model-labelled, from each recording's loudness.
  describe.each([
    [
      "jfk-ask-not.wav",
      [
        [0.3, 2.2],
        [3.25, 4.4],
        [5.4, 7.7],
        [8.15, 10.5],
      ],
    ],
    ["librivox-cold-hearted.wav", [[0.25, 5.1]]],
    ["librivox-john-dashwood.wav", [[0.2, 6.8]]],
  ] as const)("%s keeps every word", (name, words) => {
    const speech = readWav(join(SHARED_DATA, "speech", name));

    it.each([1, 0.1])("at a gain of %f", (gain) => void expectKept(mix([speech, gain]), words));

    it.each(COLOURS)("10 dB above %s noise", (colour) => {
      expectKept(mix([speech, 1], [NOISES.get(colour)!, rms(speech) / TEN_DB]), words);
    });

    it.each([0.8, 1.7, 3.5])("when it starts at %f s", (fromS) => {
      const rest = words.filter(([, toS]) => toS > fromS).map(([a, b]) => [Math.max(a, fromS), b] as const);
      expectKept([{ samples: speech.subarray(fromS * RATE), timeUs: fromS * 1e6 }], rest);
    });
  });
});
