import { from } from "rxjs";
import { detectSpeech } from "../../../operators/hear/detect-speech.ts";
import type { SoundChunk, Utterance } from "../../../operators/hear/sound.ts";
import { RATE } from "../../support/speech.ts";

type Wave = (timeS: number) => number;

export function detect(sound: Int16Array | SoundChunk[]) {
  const utterances: Utterance[] = [];
  from(Array.isArray(sound) ? sound : [{ samples: sound, timeUs: 0 }])
    .pipe(detectSpeech())
    .subscribe((utterance) => utterances.push(utterance));
  return utterances;
}

export const spansOf = (utterances: Utterance[]) =>
  utterances.map(({ startUs, endUs }) => [startUs / 1e6, endUs / 1e6] as const);

export function sampled(seconds: number, wave: Wave) {
  const samples = new Float64Array(Math.round(seconds * RATE));
  for (let index = 0; index < samples.length; index++) samples[index] = wave(index / RATE);
  return samples;
}

export function rms(samples: Int16Array | Float64Array) {
  let total = 0;
  for (let index = 0; index < samples.length; index++) total += samples[index]! ** 2;
  return Math.sqrt(total / samples.length);
}

/** Adds the parts, each times its gain, and clips as a recorder would. */
export function mix(...parts: [samples: Int16Array | Float64Array, gain: number][]) {
  const mixed = new Int16Array(parts[0]![0].length);
  for (let index = 0; index < mixed.length; index++) {
    let total = 0;
    for (const part of parts) total += (part[0][index] ?? 0) * part[1];
    mixed[index] = Math.max(-32768, Math.min(32767, Math.round(total)));
  }
  return mixed;
}

export const COLOURS = ["white", "pink", "brown"] as const;

/** Seeded, at an RMS of 1. */
export function noise(colour: (typeof COLOURS)[number], seconds: number, seed = 1) {
  let state = seed;
  const uniform = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32 - 0.5;
  };
  const poles = { white: [0], pink: [0.99, 0.96, 0.84, 0.45, 0], brown: [0.995] }[colour];
  const levels = poles.map(() => 0);
  const samples = sampled(seconds, () => {
    let total = 0;
    for (let index = 0; index < poles.length; index++) {
      levels[index] = poles[index]! * levels[index]! + Math.sqrt(1 - poles[index]! ** 2) * uniform();
      total += levels[index]!;
    }
    return total;
  });
  const level = rms(samples);
  return samples.map((value) => value / level);
}

export const sine = (hz: number) => (timeS: number) => Math.sin(2 * Math.PI * hz * timeS);
const buzz = (hz: number, multiples: number[]) => (timeS: number) =>
  multiples.reduce((total, multiple) => total + Math.sin(2 * Math.PI * hz * multiple * timeS) / multiple, 0);
const gated = (wave: Wave, onS: number, everyS: number) => (timeS: number) =>
  timeS > 1 && timeS % everyS < onS ? wave(timeS) : 0;
const click = (everyS: number) => (timeS: number) => Math.exp(-(timeS % everyS) * 2000);
const ALL = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
const ODD = [1, 3, 5, 7, 9];

export const MACHINES: Record<string, Wave> = {
  "50 Hz hum": buzz(50, ALL),
  "60 Hz hum that is switched on": gated(buzz(120, ALL), 3, 4),
  "a 440 Hz tone": sine(440),
  "a 150 Hz tone that comes and goes": gated(sine(150), 1, 1.5),
  "1 kHz beeps": gated(sine(1000), 0.1, 0.25),
  "short square beeps": gated(buzz(400, ODD), 0.06, 0.13),
  "fast buzzes": gated(buzz(180, ALL), 0.07, 0.093),
  "long buzzes": gated(buzz(220, ALL), 0.3, 0.51),
  "a telephone's keys": gated((timeS) => sine(697)(timeS) + sine(1209)(timeS), 0.09, 0.17),
  "a ringing tone": gated((timeS) => sine(440)(timeS) + sine(480)(timeS), 2, 3),
  "a struck chime": (timeS) => Math.exp(-4 * (timeS % 1.1)) * buzz(330, [1, 2, 2.76, 5.4])(timeS),
  "a siren": (timeS) => Math.sin(2 * Math.PI * 900 * timeS + 300 * sine(1)(timeS)),
  "slow clicks": click(0.503),
  "fast clicks": click(0.047),
};
