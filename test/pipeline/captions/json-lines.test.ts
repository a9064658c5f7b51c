import { afterEach, expect, test, vi } from "vitest";
import { jsonLines, read, rows } from "./harness.ts";

afterEach(() => void vi.unstubAllEnvs());

const AT_MS = Date.parse("2026-03-01T18:04:10.500Z");
const FIRST = { start: 1, end: 2, text: "a" };
const SECOND = { start: 3, end: 4, text: 'b {"\\' };

test.each([
  { start: 61.5, end: 63, text: "tea" },
  { startS: "61,5", endS: "63 s", caption: " tea\n" },
  { start_time: "00:01:01,500", end_time: "1:03", Text: "tea" },
  { startMs: 61_500, duration_ms: 1500, description: "tea" },
  { timestamp: "01:01.5", duration: 1.5, content: ["tea"], type: "scene" },
])("%j is timed from the start", (record) => {
  expect(read(record, { startMs: 1000 })).toMatchObject({
    format: "jsonl",
    startMs: 1000,
    clips: [{ lines: [{ kind: "caption", startMs: 62_500, endMs: 64_000, speaker: null, text: "tea" }] }],
  });
});

test.each([
  { time: AT_MS },
  { time: AT_MS / 1000 },
  { time: `${AT_MS}` },
  { time: "2026-03-01T18:04:10.500Z" },
  { time: "2026-03-01 13:04:10,5 -0500" },
  { time: "2026-03-01T20:04:10.500000+02" },
  { time: "2026-03-02T03:04:10.5" },
  { date: "2026-03-02", time: "3:04:10.5" },
])("%j dates itself, whatever the start", (time) => {
  vi.stubEnv("TZ", "Asia/Tokyo");
  expect(read({ ...time, text: "tea" }, { startMs: 5 })).toMatchObject({ startMs: AT_MS, isDated: true });
});

test.each([
  JSON.stringify([FIRST, SECOND]),
  JSON.stringify([FIRST, SECOND], null, 2),
  JSON.stringify({ text: "a b", segments: [FIRST, SECOND] }),
  `\ufeff// mine\r\n\r\n${jsonLines(SECOND)},\r\n${jsonLines(FIRST, SECOND)}\r\n`,
])("layout %# reads as plain lines do", (content) => {
  const { clips, digest } = read(jsonLines(FIRST, SECOND));
  expect(read(content)).toMatchObject({ clips, digest });
});

test("a cue with no end lasts until the next, or 5 s", () => {
  expect(rows(jsonLines({ t: 2, text: "b" }, { t: 0, end: null, text: "a" }))).toEqual([
    [0, 2000, null, "a"],
    [2000, 7000, null, "b"],
  ]);
});

test("a row's own kind beats the option, which beats a guess", () => {
  const content = jsonLines(
    { t: 0, text: "Ana: hello", type: "Transcript" },
    { t: 1, text: "buy tea", kind: "note" },
    { t: 2, text: "hi", speaker: "Bo" },
    { t: 3, caption: "I wave.", transcript: "bye", speaker: "Cy" },
  );
  const kinds = (kind?: "caption") =>
    read(content, { kind }).clips[0]!.lines.map((line) => `${line.kind} ${line.speaker}`);
  expect(kinds()).toEqual(["speech Ana", "note null", "speech Bo", "caption null", "speech Cy"]);
  expect(kinds("caption")).toEqual(["speech Ana", "note null", "caption Bo", "caption null", "speech Cy"]);
});

test("a timeline's events stay apart, and those with no text are left out", () => {
  const event = (second: number, text: string) => ({
    id: `0-${second}`,
    camera: "cam0",
    start: new Date(AT_MS + second * 1000),
    end: new Date(AT_MS + second * 1000 + 2000),
    text,
    keyframes: [],
    source: { file: "a.mp4", startS: second, endS: second + 2 },
  });
  const { clips } = read(jsonLines(event(0, "a"), event(2, "b"), event(4, "")));
  expect(clips.map((clip) => [clip.startMs - AT_MS, clip.endMs - AT_MS])).toEqual([
    [0, 2000],
    [2000, 4000],
  ]);
});

test.each([
  ['{"start": 3, "text": "cut', "not valid JSON"],
  ["tea", "expected a JSON object"],
  ['{"text": "a"}', 'expected a "start"'],
  ['{"start": 1, "words": 3}', 'expected a "text"'],
  ['{"start": 1, "text": {}}', "text: expected text"],
  ['{"start": -1, "text": "a"}', "start: expected seconds"],
  ['{"start": 1e999, "text": "a"}', "start: expected seconds"],
  ['{"start": "01/02/2026", "text": "a"}', "start: expected seconds"],
  ['{"start": "2026-02-30T10:00", "text": "a"}', "start: expected seconds"],
  ['{"start": 5, "end": 4, "text": "a"}', "the cue ends before it starts"],
  ['{"start": "2026-03-01T10:00", "text": "a"}', "dates are mixed"],
  [`{"start": 1, "text": "a", "speaker": "${"x".repeat(101)}"}`, "speaker: expected a name"],
])("%s is refused by its line", (line, message) => {
  expect(() => read(`${jsonLines(FIRST)}\n\n${line}\n${jsonLines(SECOND)}`)).toThrow(
    `txt: line 3: ${message}`,
  );
});

test("a fault in an array names its line and entry", () => {
  expect(() => read(JSON.stringify([FIRST, { start: 1 }], null, 1))).toThrow("line 7, entry 2: expected a");
  expect(() => read(`[\n${jsonLines(FIRST)},`)).toThrow("line 2: the array is not closed");
});
