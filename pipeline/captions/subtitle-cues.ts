/** Finds the cues of SRT and WebVTT by their timing lines, since blank lines and numbers cannot be relied on. */
import { InputError } from "../errors.ts";
import { LINE_BREAK } from "../text-file.ts";
import { quoted, within } from "./faults.ts";
import { type Row, rowsOf } from "./markup.ts";
import { clockMs } from "./times.ts";

export interface SubtitleCue {
  startMs: number;
  endMs: number;
  rows: Row[];
}

interface FileLine {
  text: string;
  number: number;
  followsBlank: boolean;
}

/** Word processors turn the arrow's hyphens into dashes. Cue settings may follow the end. */
const TIMING: RegExp = /^(?:\d+\s+)?([\d:.,]+)\s*(?:[-–—]{1,3} ?>|→)\s*([\d:.,]+)(?:\s|$)/;
/** Sound or damaged. It leaves out a spoken "left --> right" or "9:30 -> 10:00". */
const MEANT_AS_TIMING: RegExp =
  /^(?:\d+\s+)?-?\d+:\d+(?::\d+)?[:.,]\d+\s*(?:[-–—]{1,3} ?>|→)|^\d+:\d+:\d+[.,]\d+(?:$|[\s,-]+\d+:\d)|^\S*\d:\S+\s*-->|^\S*\s*-->\s*\d+:\d/;
const CUE_NUMBER: RegExp = /^\d+$/;
const WEBVTT_BLOCK: RegExp = /^(?:WEBVTT|NOTE)(?:\s|$)|^(?:STYLE|REGION)$/;
/** A timing line is short, and this keeps the patterns quick on a line that is not. */
const SNIFFED_CHARS: number = 100;

export function hasTimingLine(text: string): boolean {
  return text.split(LINE_BREAK).some((line) => isTiming(line.trim()));
}

export function subtitleCues(text: string, isWebVtt: boolean): SubtitleCue[] {
  const lines = filledLines(text, isWebVtt);
  const firstTiming = lines.findIndex((line) => isTiming(line.text));
  const isNumbered = CUE_NUMBER.test(lines[firstTiming - 1]?.text ?? "");
  const cues: { startMs: number; endMs: number; markup: string[] }[] = [];
  let nextNumber = 1;
  for (const [place, line] of lines.entries()) {
    const next = lines[place + 1];
    const cue = cues.at(-1);
    const isNumber = CUE_NUMBER.test(line.text);
    if (isTiming(line.text)) {
      cues.push({ ...within(`line ${line.number}`, () => spanOf(line.text)), markup: [] });
    } else if (next && isTiming(next.text) && (!cue || isCueId(line, next, isNumbered, isWebVtt))) {
      nextNumber = Number(line.text) + 1;
    } else if (
      isNumber &&
      line.followsBlank &&
      Number(line.text) === nextNumber &&
      cue?.markup.length !== 0
    ) {
      if (cue && !isNumbered) cue.markup.push(line.text);
      else throw missingTiming(next ?? line);
    } else if (cue) cue.markup.push(line.text);
    else throw missingTiming(line);
  }
  return cues.map(({ startMs, endMs, markup }) => ({ startMs, endMs, rows: rowsOf(markup.join("\n")) }));
}

/** Without blank lines, and without WebVTT's header, comments, styles and regions. */
function filledLines(text: string, isWebVtt: boolean): FileLine[] {
  const lines: FileLine[] = [];
  let followsBlank = true;
  let inBlock = false;
  let inHeader = isWebVtt;
  for (const [place, raw] of text.split(LINE_BREAK).entries()) {
    const line = raw.trim();
    if (line === "" || isTiming(line)) inBlock = false;
    else if (isWebVtt && followsBlank && WEBVTT_BLOCK.test(line)) inBlock = true;
    // WebVTT keeps the arrow for timing lines, so this is one whose times are both unreadable.
    else if (isWebVtt && followsBlank && line.includes("-->"))
      throw missingTiming({ text: line, number: place + 1, followsBlank });
    if (isTiming(line) || (!inBlock && CUE_NUMBER.test(line))) inHeader = false;
    if (line !== "" && !inBlock && !inHeader) lines.push({ text: line, number: place + 1, followsBlank });
    followsBlank = line === "";
  }
  return lines;
}

function isTiming(line: string): boolean {
  return MEANT_AS_TIMING.test(line.slice(0, SNIFFED_CHARS));
}

/** The line before a timing line names that cue, or else is the last words of the cue before, such as "42". */
function isCueId(line: FileLine, timing: FileLine, isNumbered: boolean, isWebVtt: boolean): boolean {
  const opensBlock = line.followsBlank && !timing.followsBlank;
  if (!CUE_NUMBER.test(line.text)) return opensBlock && (isWebVtt || /^#?\d+[.)]?$/.test(line.text));
  return opensBlock || (isNumbered && (line.followsBlank || !timing.followsBlank));
}

function spanOf(line: string): { startMs: number; endMs: number } {
  const [, start = "", end = ""] = TIMING.exec(line.slice(0, SNIFFED_CHARS)) ?? [];
  const startMs = clockMs(start);
  const endMs = clockMs(end);
  if (startMs === undefined || endMs === undefined) throw new InputError(expectedTiming(line));
  if (endMs < startMs) throw new InputError(`the cue ends at ${end}, before it starts at ${start}`);
  return { startMs, endMs };
}

function missingTiming({ number, text }: FileLine): InputError {
  return new InputError(`line ${number}: ${expectedTiming(text)}`);
}

function expectedTiming(found: string): string {
  return `expected times such as "00:01:02,500 --> 00:01:04,000", not ${quoted(found)}`;
}
