/** Synthetic speech, so that tests need no recordings. Samples are 16 kHz mono. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../pipeline/package-root.ts";

export const RATE = 16_000;

export interface Line {
  text: string;
  atS: number;
  /** Flite's voices: an American man (the default), an American woman, a Scottish man. */
  voice?: "rms" | "slt" | "awb";
}

const LIBRARIES = ["", "_cmu_us_rms", "_cmu_us_slt", "_cmu_us_awb"].map((name) => `-l:libflite${name}.so.1`);
const spoken = new Map<string, Int16Array>();

/** The text, with no silence before or after it. */
export function speak(text: string, voice: Line["voice"] = "rms") {
  const known = spoken.get(`${voice} ${text}`);
  if (known) return known;
  const folder = mkdtempSync(join(tmpdir(), "lookback-speech-"));
  try {
    const [program, wav] = [join(folder, "speak"), join(folder, "speech.wav")];
    execFileSync("cc", [join(PACKAGE_ROOT, "test/support/speak.c"), "-o", program, ...LIBRARIES]);
    execFileSync(program, [voice, text, wav]);
    const padded = readWav(wav);
    const isLoud = (value: number) => Math.abs(value) > 300;
    const samples = padded.slice(padded.findIndex(isLoud), padded.findLastIndex(isLoud) + 1);
    spoken.set(`${voice} ${text}`, samples);
    return samples;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Each line at its time, in silence. It lasts `seconds`, or half a second past the last word if that is longer. */
export function soundOf(lines: readonly Line[], seconds = 0) {
  const parts = lines.map(({ text, atS, voice }) => ({
    at: Math.round(atS * RATE),
    samples: speak(text, voice),
  }));
  const ends = parts.map(({ at, samples }) => at + samples.length + RATE / 2);
  const sound = new Int16Array(Math.max(Math.round(seconds * RATE), ...ends));
  for (const { at, samples } of parts) sound.set(samples, at);
  return sound;
}

/** For a file that is already 16 kHz mono. */
export function readWav(path: string) {
  const bytes = readFileSync(path);
  const start = bytes.indexOf("data") + 8;
  return new Int16Array(new Uint8Array(bytes.subarray(start, start + bytes.readUInt32LE(start - 4))).buffer);
}
