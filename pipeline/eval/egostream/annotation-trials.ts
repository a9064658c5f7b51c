/** Finds the videos that EgoStream's annotations name, and groups the questions by stream. */
import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { MAX_SOURCES } from "../../config/schema.ts";
import { InputError } from "../../errors.ts";
import { footageFolders } from "../question-file.ts";
import { type Annotation, type DayClip, readAnnotations } from "./annotation-file.ts";
import { REGIMES, type Regime } from "./taxonomy.ts";
import type { Item, Place, ReadFile, Trial } from "./trial.ts";

interface DayVideo extends DayClip {
  path: string;
}

const MAX_NAMED_MISSING: number = 5;

export function readAnnotationTrials(path: string, name: string, dataFolder: string | undefined): ReadFile {
  const annotations = readAnnotations(path);
  const bases = footageFolders(path, dataFolder);
  const finder = new VideoFinder(bases);
  const skipped = { noAnswer: 0, noTime: 0 };
  const trials: Trial[] = [];
  for (const [entry, annotation] of annotations.entries()) {
    const { id, dataset, dimension, question, answer, wrongAnswers, video, timesS } = annotation;
    const regimes = REGIMES.filter(
      (regime) => regime in timesS && (typeof video === "string" || regime in video),
    );
    if (answer === null || regimes.length === 0) {
      skipped[answer === null ? "noAnswer" : "noTime"]++;
      continue;
    }
    const { stream, videos, given } = finder.locate(annotation, regimes);
    const choices = [...wrongAnswers, answer];
    const labels = { file: name, entry, id: id ?? `${entry}`, dataset, dimension };
    const item: Item = { ...labels, question, choices, answer, timing: { given } };
    trials.push({ name: stream, videos, items: [item] });
  }
  const missing = [...finder.missing];
  if (missing.length > 0) {
    const more = missing.length > MAX_NAMED_MISSING ? ` and ${missing.length - MAX_NAMED_MISSING} more` : "";
    throw new InputError(
      `${path}: ${missing.slice(0, MAX_NAMED_MISSING).join(", ")}${more} not found under ${bases.join(" or ")}: name the footage's folder with --data`,
    );
  }
  const questions = annotations.length;
  return { input: { name, format: "egostream", labelled: "unstated", questions, skipped }, trials };
}

class VideoFinder {
  readonly missing: Set<string> = new Set();
  private readonly daysByFolder: Map<string, { clips: DayVideo[]; videos: string[] }> = new Map();

  constructor(private readonly bases: readonly string[]) {}

  locate(
    { video, timesS, subfolder, dataset }: Annotation,
    regimes: readonly Regime[],
  ): { stream: string; videos: string[]; given: Partial<Record<Regime, Place>> } {
    // The last two are where the benchmark's download script puts each dataset.
    const inner = ["", subfolder, dataset, dataset && join(dataset, "clips")].filter((name) => name !== null);
    const folders = this.bases.flatMap((base) => inner.map((name) => resolve(base, name)));
    const given: Partial<Record<Regime, Place>> = {};
    if (typeof video === "string") {
      const file = `${video}.mp4`;
      const path = folders.flatMap((folder) => [join(folder, file), join(folder, video, file)]).find(isFile);
      if (!path) this.missing.add(file);
      for (const regime of regimes) given[regime] = { clip: 0, offsetS: timesS[regime] as number };
      return { stream: video, videos: path ? [path] : [], given };
    }
    const days = folders.map((folder) => this.daysIn(folder)).find(({ clips }) => clips.length > 0);
    for (const regime of regimes) {
      const { day, clip } = video[regime] as DayClip;
      const place = days?.clips.findIndex((found) => found.day === day && found.clip === clip) ?? -1;
      if (place < 0) this.missing.add(`DAY${day}/*_${clip}.mp4`);
      // The benchmark asks when the clip ends, whatever the time says.
      given[regime] = { clip: place, offsetS: null };
    }
    return { stream: dataset ?? "EgoLife", videos: days?.videos ?? [], given };
  }

  /** Every `DAY<n>/…_<number>.mp4`, in the order of recording. */
  private daysIn(folder: string): { clips: DayVideo[]; videos: string[] } {
    const known = this.daysByFolder.get(folder);
    if (known) return known;
    const clips = numberedIn(folder, /^day(\d+)$/i)
      .flatMap((day) =>
        numberedIn(day.path, /^(?:[^.].*_)?(\d+)\.mp4$/i).map(({ path, number }) => ({
          path,
          day: day.number,
          clip: number,
        })),
      )
      .sort((a, b) => a.day - b.day || a.clip - b.clip);
    if (clips.length > MAX_SOURCES)
      throw new InputError(`${folder} holds ${clips.length} clips, and a stream may have ${MAX_SOURCES}`);
    const days = { clips, videos: clips.map(({ path }) => path) };
    this.daysByFolder.set(folder, days);
    return days;
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Nothing if there is no such folder. */
function numberedIn(folder: string, pattern: RegExp): { path: string; number: number }[] {
  try {
    return readdirSync(folder).flatMap((name) => {
      const digits = pattern.exec(name)?.[1];
      return digits ? [{ path: join(folder, name), number: Number(digits) }] : [];
    });
  } catch {
    return [];
  }
}
