import { mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_EVENT_LINES, MAX_LINE_CHARS } from "../../../operators/lines.ts";
import { type CaptionClip, readCaptions } from "../../../pipeline/captions/read-captions.ts";
import { InputError } from "../../../pipeline/errors.ts";
import { tempFolder } from "../../support/fakes.ts";
import { saved } from "../config/harness.ts";
import { FROM_ZERO, jsonLines, read, rows, srt } from "./harness.ts";

function expectSound(clips: CaptionClip[]) {
  for (const [place, { startMs, endMs, lines }] of clips.entries()) {
    expect(startMs).toBeGreaterThanOrEqual(clips[place - 1]?.endMs ?? 0);
    expect(endMs).toBeGreaterThan(startMs);
    expect(lines.length).toBeGreaterThan(0);
    expect(lines.length).toBeLessThanOrEqual(MAX_EVENT_LINES);
    expect(lines.filter((line) => line.startMs < startMs || line.endMs > endMs)).toEqual([]);
    expect(endMs - startMs).toBeLessThanOrEqual(Math.max(30_000, ...lines.map((l) => l.endMs - l.startMs)));
  }
}

test("a folder's caption files play back to back in the order of their names", () => {
  const folder = tempFolder();
  mkdirSync(join(folder, "week"));
  saved("part10.SRT", srt([1000, 2000, "c"]), join(folder, "week"));
  saved("part2.vtt", jsonLines({ start: 0, end: 3, text: "b" }), join(folder, "week"));
  saved("dated.jsonl", jsonLines({ time: 1.8e9, text: "a" }), folder);
  saved("silent.vtt", "WEBVTT\n", folder);
  for (const name of ["LICENSE.txt", "questions.json", "._part1.srt", "a.mp4"]) saved(name, "no", folder);
  const summary = (startMs?: number) =>
    readCaptions([folder, join(folder, "week")], { startMs, defaultStartMs: 50 }).map((file) => [
      basename(file.path),
      file.format,
      file.startMs,
      file.isDated,
    ]);
  expect(summary()).toEqual([
    ["dated.jsonl", "jsonl", 1.8e12, true],
    ["part2.vtt", "jsonl", 50, false],
    ["part10.SRT", "srt", 3050, false],
  ]);
  expect(summary(0)[2]).toEqual(["part10.SRT", "srt", 3000, true]);
});

test("what cannot be read is named", () => {
  const folder = tempFolder();
  const reading = (path: string) => () => readCaptions([path], FROM_ZERO);
  expect(reading(join(folder, "none.srt"))).toThrow("none.srt: no such file");
  expect(reading(folder)).toThrow("it holds no captions");
  symlinkSync(folder, join(folder, "loop"));
  expect(reading(folder)).toThrow("deeper than the limit");
  const large = saved("large.srt", "");
  truncateSync(large, 64 * 1024 * 1024 + 1);
  expect(reading(large)).toThrow("larger than the limit");
  expect(() => read(srt([0, 1, "a"]), { format: "jsonl" })).toThrow("line 1: expected a JSON object");
});

test("the digest follows the cues and not the start", () => {
  const { digest } = read(srt([0, 1000, "a"]));
  expect(read({ start: 0, end: 1, text: "a" }, { kind: "speech", startMs: 9 }).digest).toBe(digest);
  expect(read(srt([0, 1001, "a"])).digest).not.toBe(digest);
  expect(read(srt([0, 1000, "b"])).digest).not.toBe(digest);
});

test("unbroken talk is cut at its longest late pause", () => {
  const cues = Array.from({ length: 12 }, (_, n) => {
    const pauseMs = { 0: 2000, 5: 900 }[n] ?? 100;
    return [n * 4000, (n + 1) * 4000 - pauseMs, `word ${n}`] as const;
  });
  expect(read(srt(...cues)).clips.map((clip) => clip.startMs)).toEqual([0, 24_000]);
});

test("long text and crowds of cues are split, and nothing is lost", () => {
  for (const [text, joint] of [
    ["word ".repeat(1000).trim(), " "],
    [`a${"🍵".repeat(1500)}`, ""],
  ] as const) {
    const pieces = rows({ start: 0, text }).map((row) => row[3] as string);
    expect(pieces.join(joint)).toBe(text);
    expect(pieces.filter((piece) => piece.length > MAX_LINE_CHARS || /\p{Cs}/u.test(piece))).toEqual([]);
  }
  const { clips } = read(Array.from({ length: 600 }, (_, n) => ({ start: 0, end: 1, text: `${n}` })));
  expect(clips.map((clip) => clip.lines.length)).toEqual([256, 256, 88]);
  expectSound(clips);
});

const cueLists = fc
  .uniqueArray(
    fc.tuple(
      fc.nat(400),
      fc.oneof(fc.nat(20), fc.nat(200)),
      fc.constantFrom("tea", "Ana: thé", "钥匙\n在这里", "ключ 🍵", "مفتاح"),
    ),
    { minLength: 1, maxLength: 40, size: "max", selector: ([start, length]) => `${start} ${length}` },
  )
  .map((cues) =>
    cues.map(
      ([start, length, text], n) => [start * 250, (start + length) * 250, `${n}x ${text} ${n}`] as const,
    ),
  );

const RESAVINGS: ((text: string) => string)[] = [
  (text) => text.replace(/^\d+\n/gm, ""),
  (text) => text.replace(/00:(\d\d:\d\d,)/g, "$1"),
  (text) => text.replace(/(,\d+?)0+\b/g, "$1"),
  (text) => text.replace(/(:\d\d),/g, "$1."),
  (text) => text.replaceAll("\n\n", "\n"),
  (text) => text.replaceAll("\n", " \n\n"),
  (text) => text.replaceAll("\n", "\r\n"),
  (text) => `\ufeff${text}`,
];

test("any cues make sound clips that lose no text, however they are saved", () => {
  const encodings = fc.constantFrom<BufferEncoding>("utf8", "utf16le");
  const property = fc.property(cueLists, fc.subarray(RESAVINGS), encodings, (cues, resavings, encoding) => {
    const { clips, digest } = read(srt(...cues));
    expectSound(clips);
    expect(clips.flatMap((clip) => clip.lines.map((line) => line.text)).sort()).toEqual(
      cues.map((cue) => cue[2].replace("\n", " ")).sort(),
    );
    const text = resavings.reduce((text, resave) => resave(text), srt(...cues.toReversed(), cues[0]!));
    expect(read(Buffer.from(text, encoding))).toMatchObject({ clips, digest });
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
});

test("a damaged file reads soundly or is refused as bad input", () => {
  const files = fc.constantFrom(
    srt([0, 1000, "Ana: <i>thé</i>"], [2000, 3000, "&#x41;"]),
    jsonLines({ start: "0:01", end: 2, text: "a" }, { t: 3, text: "b" }),
    JSON.stringify([
      { video_file: "DAY1_A_10000000.mp4", data: [{ start: 1, end: 2, text: "a", type: "caption" }] },
    ]),
  );
  const property = fc.property(files, fc.nat(), fc.uint8Array({ maxLength: 3 }), (text, at, noise) => {
    const bytes = Buffer.from(text);
    const cut = at % bytes.length;
    try {
      expectSound(read(Buffer.concat([bytes.subarray(0, cut), noise, bytes.subarray(cut + 1)])).clips);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      expect(error.message).toMatch(/captions.txt: (line \d|it holds no captions|it is not UTF)/);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});
