import { type CaptionOptions, readCaptions } from "../../../pipeline/captions/read-captions.ts";
import { saved } from "../config/harness.ts";

export const FROM_ZERO = { startMs: undefined, defaultStartMs: 0 };

export function read(content: string | Buffer | object, options: Partial<CaptionOptions> = {}) {
  return readCaptions([saved("captions.txt", content)], { ...FROM_ZERO, ...options })[0]!;
}

/** Each line as [start, end, speaker, text]. */
export function rows(content: string | Buffer | object, options: Partial<CaptionOptions> = {}) {
  return read(content, options).clips.flatMap((clip) =>
    clip.lines.map((line) => [line.startMs, line.endMs, line.speaker, line.text]),
  );
}

export const jsonLines = (...records: object[]) => records.map((record) => JSON.stringify(record)).join("\n");

export const stamp = (timeMs: number) => new Date(timeMs).toISOString().slice(11, 23).replace(".", ",");

export const srt = (...cues: (readonly [startMs: number, endMs: number, text: string])[]) =>
  cues
    .map(([start, end, text], place) => `${place + 1}\n${stamp(start)} --> ${stamp(end)}\n${text}\n`)
    .join("\n");
