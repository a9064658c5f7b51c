/** The `sync` files of EgoLife (Yang et al., 2025): for each video of about 30 s, its captions and transcript. */
import { z } from "zod";
import type { Line } from "../../operators/lines.ts";
import { InputError } from "../errors.ts";
import { type CaptionClip, clipsOfSpan, MAX_CLIP_MS } from "./cut-clips.ts";
import { egoLifeTimeMs, secondOfDay } from "./egolife-clock.ts";
import { within } from "./faults.ts";
import type { JsonRecord } from "./json-records.ts";
import { tidyLines } from "./tidy-lines.ts";
import { plainText, splitLabel } from "./words.ts";

export interface EgoLifeVideo {
  day: number;
  secondOfDay: number;
  /** Timed from the video's start. */
  lines: Line[];
}

const DAY_S: number = 86_400;
/** The last two digits count frames. They are dropped, because the lines are timed in whole seconds. */
const VIDEO_NAME: RegExp = /DAY(\d{1,4})_(?:[^/\\]*_)?(\d{6})(?:\d\d)?(?:\.\w+)?$/i;

const hhmmss = z
  .union([z.number(), z.string().regex(/^\d+$/).transform(Number)], "expected a time as HHMMSS")
  .pipe(z.int().min(0).max(479_999, "expected a time as HHMMSS"));
const videoSchema = z.object({
  video_file: z.string().max(1000).regex(VIDEO_NAME, "expected a name such as DAY1_A1_NAME_11093000.mp4"),
  data: z.array(
    z.object({
      start: hhmmss,
      end: hhmmss,
      text: z.string().nullable(),
      type: z.enum(["caption", "transcript"]),
    }),
  ),
});

export function isEgoLife(records: readonly JsonRecord[]): boolean {
  const fields = records[0]?.fields ?? {};
  return "video_file" in fields && "data" in fields;
}

export function egoLifeVideos(records: readonly JsonRecord[]): EgoLifeVideo[] {
  return records.map(({ place, fields }) => within(place, () => videoOf(fields)));
}

export function egoLifeClips(videos: readonly EgoLifeVideo[], dayOneMs: number | undefined): CaptionClip[] {
  const linesByStartMs = new Map<number, Line[][]>();
  for (const video of videos) {
    const startMs = egoLifeTimeMs(video.day, video.secondOfDay, dayOneMs);
    if (!linesByStartMs.get(startMs)?.push(video.lines)) linesByStartMs.set(startMs, [video.lines]);
  }
  return [...linesByStartMs]
    .sort(([a], [b]) => a - b)
    .flatMap(([startMs, lines], place, all) => {
      const endMs = Math.min(startMs + MAX_CLIP_MS, all[place + 1]?.[0] ?? Infinity);
      const dated = lines
        .flat()
        .map((line) => ({ ...line, startMs: startMs + line.startMs, endMs: startMs + line.endMs }));
      return clipsOfSpan(startMs, endMs, tidyLines(dated));
    });
}

function videoOf(fields: unknown): EgoLifeVideo {
  const { data: video, error } = videoSchema.safeParse(fields);
  if (!video)
    throw new InputError(`${z.core.toDotPath(error.issues[0]?.path ?? [])}: ${error.issues[0]?.message}`);
  const [, day, time] = VIDEO_NAME.exec(video.video_file) ?? [];
  const startS = secondOfDay(Number(time));
  // The nearest such time of day, since a video may run past midnight.
  const offsetMs = (stamp: number): number => {
    const offsetS = secondOfDay(stamp) - startS;
    return (offsetS - Math.round(offsetS / DAY_S) * DAY_S) * 1000;
  };
  const lines = video.data.map(({ start, end, text: written, type }): Line => {
    const span = { startMs: offsetMs(start), endMs: Math.max(offsetMs(start), offsetMs(end)) };
    const text = plainText(written ?? "");
    return type === "caption"
      ? { kind: "caption", ...span, speaker: null, text }
      : { kind: "speech", ...span, ...splitLabel(text) };
  });
  return { day: Number(day), secondOfDay: startS, lines };
}
