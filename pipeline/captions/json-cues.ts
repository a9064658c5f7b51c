/** Cues written as JSON objects, under the names that people and common tools give their fields. */
import type { Line } from "../../operators/lines.ts";
import { InputError } from "../errors.ts";
import { quoted, within } from "./faults.ts";
import { type Fields, isFields, type JsonRecord } from "./json-records.ts";
import { type CueTime, cueTimeOf } from "./times.ts";
import { MAX_SPEAKER_CHARS, plainText, splitName } from "./words.ts";

export interface JsonCues {
  lines: Line[];
  isAbsolute: boolean;
  /** Where the rows of a timeline start. They were events, and stay apart. */
  cutsMs: Set<number>;
}

/** By key in lower case without separators, so that startTime, start_time and "Start Time" are one. */
type Row = ReadonlyMap<string, unknown>;

interface Cue {
  start: CueTime;
  endMs: number | undefined;
  isEvent: boolean;
  parts: Pick<Line, "kind" | "speaker" | "text">[];
}

const withUnits = (names: readonly string[]): string[] =>
  names.flatMap((name) => ["", "s", "sec", "secs", "seconds", "ms"].map((unit) => name + unit));
const START_KEYS: readonly string[] = withUnits(
  "start starttime startat startedat begin from timestamp time datetime at ts t offset date".split(" "),
);
const END_KEYS: readonly string[] = withUnits("end endtime endat endedat stop to until".split(" "));
const DURATION_KEYS: readonly string[] = withUnits(["duration", "dur"]);
const TEXT_KEYS: readonly string[] = ["text", "content", "message", "sentence", "line", "body"];
const SPEAKER_KEYS: readonly string[] = ["speaker", "speakername", "who", "voice"];
const KIND_KEYS: readonly string[] = ["kind", "type"];
/** Whisper and the `timeline` verb wrap their cues in one object. */
const LIST_KEYS: readonly string[] = ["segments", "captions", "cues", "events"];
/** Each word serves as the value of `kind`, or as the key of the text. */
const KINDS: ReadonlyMap<string, Line["kind"]> = new Map([
  ["caption", "caption"],
  ["description", "caption"],
  ["narration", "caption"],
  ["speech", "speech"],
  ["transcript", "speech"],
  ["subtitle", "speech"],
  ["utterance", "speech"],
  ["dialogue", "speech"],
  ["note", "note"],
]);

/** A cue with no end lasts until the next one starts, or this long. */
const OPEN_CUE_MS: number = 5000;

export function jsonCues(records: readonly JsonRecord[], kind: Line["kind"] | undefined): JsonCues {
  const cues: Cue[] = [];
  for (const { place, fields } of records.flatMap(unwrapped))
    within(place, () => {
      const cue = cueOf(fields, kind);
      if (cue.start.isAbsolute !== (cues[0] ?? cue).start.isAbsolute) throw mixedTimes();
      cues.push(cue);
    });
  const startsMs = [...new Set(cues.map((cue) => cue.start.ms))].sort((a, b) => a - b);
  const nextStartsMs = new Map(startsMs.map((startMs, place) => [startMs, startsMs[place + 1]]));
  const lines = cues.flatMap(({ start: { ms: startMs }, endMs, parts }) => {
    const openEndMs = Math.min(nextStartsMs.get(startMs) ?? Infinity, startMs + OPEN_CUE_MS);
    return parts.map((part) => ({ ...part, startMs, endMs: endMs ?? openEndMs }));
  });
  const cutsMs = new Set(cues.filter((cue) => cue.isEvent).map((cue) => cue.start.ms));
  return { lines, isAbsolute: cues[0]?.start.isAbsolute ?? false, cutsMs };
}

function unwrapped(record: JsonRecord): JsonRecord[] {
  const key = LIST_KEYS.find((name) => Array.isArray(record.fields[name]));
  if (!key) return [record];
  return (record.fields[key] as unknown[]).map((fields, index) => {
    const place = `${record.place}: ${key}[${index}]`;
    if (!isFields(fields)) throw new InputError(`${place}: expected a JSON object, not ${quoted(fields)}`);
    return { place, fields };
  });
}

function cueOf(fields: Fields, kind: Line["kind"] | undefined): Cue {
  const row: Row = new Map(
    Object.entries(fields).map(([key, value]) => [key.toLowerCase().replace(/[\s_-]/g, ""), value]),
  );
  const start = timeIn(row, START_KEYS);
  if (!start) throw new InputError(`expected a "start" time in ${quoted(fields)}`);
  const end = timeIn(row, END_KEYS);
  const duration = end ? undefined : timeIn(row, DURATION_KEYS);
  if (duration?.isAbsolute || (end && end.isAbsolute !== start.isAbsolute)) throw mixedTimes();
  if (end && end.ms < start.ms) throw new InputError("the cue ends before it starts");
  const endMs = end?.ms ?? (duration && start.ms + duration.ms);
  return { start, endMs, isEvent: row.has("keyframes"), parts: partsOf(row, kind) };
}

function filledKey(row: Row, keys: readonly string[]): string | undefined {
  return keys.find((key) => (row.get(key) ?? "") !== "");
}

function timeIn(row: Row, keys: readonly string[]): CueTime | undefined {
  const key = filledKey(row, keys);
  if (!key) return undefined;
  const value = row.get(key);
  // A log may keep the day in one field and the time of day in another.
  const isTimeOfDay = typeof value === "string" && /^\d\d?:\d\d/.test(value) && filledKey(row, ["date"]);
  const written = isTimeOfDay && keys !== DURATION_KEYS ? `${row.get("date")} ${value}` : value;
  const time = cueTimeOf(written, key.endsWith("ms") ? 1 : 1000);
  if (time) return time;
  throw new InputError(
    `${key}: expected seconds, "HH:MM:SS.mmm" or a date such as "2026-03-01T18:04:10Z", not ${quoted(written)}`,
  );
}

function textIn(row: Row, key: string | undefined): string {
  const value = (key && row.get(key)) ?? "";
  const parts = Array.isArray(value) ? value : [value];
  if (parts.every((part) => typeof part === "string" || typeof part === "number"))
    return plainText(parts.join(" "));
  throw new InputError(`${key}: expected text, not ${quoted(value)}`);
}

/** A row may hold both what was seen and what was said. */
function partsOf(row: Row, defaultKind: Line["kind"] | undefined): Cue["parts"] {
  const keys = [filledKey(row, TEXT_KEYS) ?? [], [...KINDS.keys()].filter((key) => row.has(key))].flat();
  if (keys.length === 0 && !TEXT_KEYS.some((key) => row.has(key)))
    throw new InputError(`expected a "text" beside ${quoted([...row.keys()])}`);
  const speaker = textIn(row, filledKey(row, SPEAKER_KEYS)) || null;
  if (speaker && speaker.length > MAX_SPEAKER_CHARS)
    throw new InputError(`speaker: expected a name of at most ${MAX_SPEAKER_CHARS} characters`);
  const statedKind = KINDS.get(textIn(row, filledKey(row, KIND_KEYS)).toLowerCase());
  return keys.map((key) => {
    const text = textIn(row, key);
    const keyKind = KINDS.get(key);
    const kind =
      (keys.length > 1 ? keyKind : undefined) ??
      statedKind ??
      defaultKind ??
      keyKind ??
      (speaker ? "speech" : "caption");
    if (kind === "speech" && !speaker) return { kind, ...splitName(text) };
    return { kind, speaker: kind === "speech" || keys.length === 1 ? speaker : null, text };
  });
}

function mixedTimes(): InputError {
  return new InputError("dates are mixed with times from the file's start: use one or the other");
}
