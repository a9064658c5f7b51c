/** Caption files as clips in wall time. Everything is read and checked first, so that nothing is half imported. */
import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { sum } from "../../operators/maths.ts";
import { InputError } from "../errors.ts";
import { readTextFile } from "../text-file.ts";
import { type CaptionClip, cutClips } from "./cut-clips.ts";
import { egoLifeClips, egoLifeVideos, isEgoLife } from "./egolife.ts";
import { within } from "./faults.ts";
import { captionFilesIn, isFolder } from "./find-files.ts";
import { jsonCues } from "./json-cues.ts";
import { jsonRecords, startsAsJson } from "./json-records.ts";
import { hasTimingLine } from "./subtitle-cues.ts";
import { subtitleLines } from "./subtitles.ts";
import { identityOf, tidyLines } from "./tidy-lines.ts";

export type { CaptionClip };

export const CAPTION_FORMATS = ["jsonl", "srt", "vtt", "egolife"] as const;
export type CaptionFormat = (typeof CAPTION_FORMATS)[number];

export const CAPTION_KINDS = ["speech", "caption"] as const;
export type CaptionKind = (typeof CAPTION_KINDS)[number];

export interface CaptionOptions {
  /** The zero of the first file with relative times, and a moment of EgoLife's DAY1. */
  startMs: number | undefined;
  defaultStartMs: number;
  /** By default, each file's content decides. */
  format?: CaptionFormat;
  /** Of the cues that do not state their own. */
  kind?: CaptionKind;
}

export interface CaptionFile {
  path: string;
  format: CaptionFormat;
  /** The time of its zero, which is no later than any clip. */
  startMs: number;
  /** Its times did not come from the default start. */
  isDated: boolean;
  /** Of the cleaned cues as the file times them, so equal for two savings of the same captions. */
  digest: string;
  /** At least one, in time order and apart. */
  clips: CaptionClip[];
}

interface Content {
  format: CaptionFormat;
  isAbsolute: boolean;
  digest: string;
  clips: CaptionClip[];
}

const MAX_FILE_BYTES: number = 64 * 1024 * 1024;
const MAX_IMPORT_CHARS: number = 256_000_000;
const MAX_IMPORT_LINES: number = 2_000_000;

export function readCaptions(paths: readonly string[], options: CaptionOptions): CaptionFile[] {
  const files: CaptionFile[] = [];
  const hasCaptions = new Map<string, boolean>();
  let zeroMs = Math.ceil(options.startMs ?? options.defaultStartMs);
  let chars = 0;
  let lines = 0;
  const add = (path: string): boolean => {
    const text = readTextFile(path, MAX_FILE_BYTES, { orWindows1252: true });
    const { format, isAbsolute, digest, clips } = within(path, () => contentOf(text, options));
    chars += text.length;
    lines += sum(clips.map((clip) => clip.lines.length));
    if (chars > MAX_IMPORT_CHARS || lines > MAX_IMPORT_LINES)
      throw new InputError(
        `${path}: one import is limited to ${MAX_IMPORT_LINES} lines and ${MAX_IMPORT_CHARS} characters; import fewer files at a time`,
      );
    const [first] = clips;
    if (!first) return false;
    if (isAbsolute) files.push({ path, format, startMs: first.startMs, isDated: true, digest, clips });
    else {
      const dated = clips.map((clip) => ({
        ...shifted(clip, zeroMs),
        lines: clip.lines.map((line) => shifted(line, zeroMs)),
      }));
      files.push({
        path,
        format,
        startMs: zeroMs,
        isDated: options.startMs !== undefined,
        digest,
        clips: dated,
      });
      zeroMs = dated.at(-1)?.endMs ?? zeroMs;
    }
    return true;
  };
  for (const named of paths) {
    const found = isFolder(named) ? captionFilesIn(named) : [named];
    for (const path of found) if (!hasCaptions.has(resolve(path))) hasCaptions.set(resolve(path), add(path));
    if (!found.some((path) => hasCaptions.get(resolve(path))))
      throw new InputError(`${named}: it holds no captions`);
  }
  return files;
}

function contentOf(text: string, { format: named, kind, startMs }: CaptionOptions): Content {
  const format = named ?? formatOf(text);
  if (format === "srt" || format === "vtt") {
    const lines = tidyLines(subtitleLines(text, format === "vtt" || hasWebVttHeader(text), kind ?? "speech"));
    return { format, isAbsolute: false, digest: digestOf(lines.map(identityOf)), clips: cutClips(lines) };
  }
  const records = jsonRecords(text);
  if (named ? named === "egolife" : isEgoLife(records)) {
    const videos = egoLifeVideos(records);
    const identities = videos.flatMap(({ day, secondOfDay, lines }) =>
      lines.filter((line) => line.text !== "").map((line) => `${day}\t${secondOfDay}\t${identityOf(line)}`),
    );
    const clips = egoLifeClips(videos, startMs);
    return { format: "egolife", isAbsolute: true, digest: digestOf(identities), clips };
  }
  const { lines: written, isAbsolute, cutsMs } = jsonCues(records, kind);
  const lines = tidyLines(written);
  return { format, isAbsolute, digest: digestOf(lines.map(identityOf)), clips: cutClips(lines, cutsMs) };
}

/** Extensions are often wrong, so only the content counts. */
function formatOf(text: string): CaptionFormat {
  if (hasWebVttHeader(text)) return "vtt";
  if (startsAsJson(text)) return "jsonl";
  if (hasTimingLine(text) || /^\s*\d+[ \t]*[\r\n]/.test(text)) return "srt";
  if (/^\{"/m.test(text)) return "jsonl";
  throw new InputError("line 1: expected captions as JSON lines, SRT, WebVTT or an EgoLife sync file");
}

function hasWebVttHeader(text: string): boolean {
  return /^\s*WEBVTT/i.test(text);
}

function digestOf(identities: readonly string[]): string {
  const sorted = [...new Set(identities)].sort();
  return createHash("sha256").update(sorted.join("\n")).digest("hex").slice(0, 32);
}

function shifted<Span extends { startMs: number; endMs: number }>(span: Span, byMs: number): Span {
  return { ...span, startMs: span.startMs + byMs, endMs: span.endMs + byMs };
}
