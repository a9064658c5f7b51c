import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { readCaptions } from "../../../pipeline/captions/read-captions.ts";
import { readEgoLifeQuestions } from "../../../pipeline/eval/egolife/question-file.ts";
import { describeWithSharedData, SHARED_DATA } from "../../support/shared-data.ts";
import { FROM_ZERO, read, rows } from "./harness.ts";

afterEach(() => void vi.unstubAllEnvs());

const video = (day: number, time: string, ...lines: [number, number, string, string?][]) => ({
  video_file: `DAY${day}_A1_ANA_${time}.mp4`,
  data: lines.map(([start, end, text, type = "caption"]) => ({ start, end, text, type })),
});
const local = (text: string) => new Date(text).getTime();

const HOUR = [
  video(2, "09100000", [91005, 91003, "I sit."], [91006, 91007, "Bo:", "transcript"]),
  video(2, "09094208", [90940, 90944, "Sink: I wash."], [90958, 91002, "Bo's aunt：你好", "transcript"]),
  video(2, "09103000"),
];

test("each video is a clip that ends by the next, and holds its lines inside it", () => {
  const at = (time: string) => local(`2024-01-02T09:${time}`);
  const file = read(HOUR);
  expect(file).toMatchObject({ format: "egolife", isDated: true, startMs: at("09:42") });
  expect(file.clips.map((clip) => clip.endMs)).toEqual([at("10:00"), at("10:30")]);
  expect(rows(HOUR)).toEqual([
    [at("09:42"), at("09:44"), null, "Sink: I wash."],
    [at("09:58"), at("10:00"), "Bo's aunt", "你好"],
    [at("10:05"), at("10:05"), null, "I sit."],
  ]);
});

test("DAY1 is the local date of the start, and times of day hold when the clocks change", () => {
  vi.stubEnv("TZ", "America/New_York");
  const file = read(HOUR, { startMs: Date.parse("2026-03-08T02:00Z") });
  expect(file.startMs).toBe(Date.parse("2026-03-08T09:09:42-04:00"));
  expect(file.digest).toBe(read(HOUR).digest);
});

test("a video may run past midnight", () => {
  const midnightMs = local("2024-01-02T00:00");
  expect(rows([video(1, "23595000", [235958, 3, "a"], [240005, 240006, "b"])])).toEqual([
    [midnightMs - 2000, midnightMs + 3000, null, "a"],
    [midnightMs + 5000, midnightMs + 6000, null, "b"],
  ]);
});

test("a video with too many lines becomes several clips", () => {
  const lines = Array.from({ length: 300 }, (_, n): [number, number, string] => [100001, 100002, `${n}`]);
  const { clips } = read([video(1, "10000000", ...lines)]);
  expect(clips.map((clip) => [clip.endMs - clip.startMs, clip.lines.length])).toEqual([
    [15_000, 150],
    [15_000, 150],
  ]);
});

test("a fault names its entry and field", () => {
  expect(() => read([...HOUR, video(2, "1", [1, 2, "a"])])).toThrow("line 1, entry 4: video_file: expected");
  expect(() => read([video(2, "10000000", [-1, 2, "a"])])).toThrow("entry 1: data[0].start");
});

describeWithSharedData("the real week", () => {
  test("it all reads, and every question has a stamp in an earlier clip", () => {
    const clips = readCaptions([join(SHARED_DATA, "egolife")], FROM_ZERO).flatMap((file) => file.clips);
    expect(clips).toHaveLength(6223);
    expect(clips.filter((clip, place) => clip.startMs < (clips[place - 1]?.endMs ?? 0))).toEqual([]);
    const questions = readEgoLifeQuestions(join(SHARED_DATA, "egolife/questions.json"));
    const grounded = questions.filter(({ evidence, askedAtMs }) =>
      evidence.some(({ startMs: atMs }) =>
        clips.some((clip) => clip.startMs <= atMs && atMs < clip.endMs && clip.endMs <= askedAtMs),
      ),
    );
    expect(grounded).toHaveLength(250);
  });
});
