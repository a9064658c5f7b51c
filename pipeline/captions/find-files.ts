import { readdirSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../errors.ts";
import { fileFault } from "../text-file.ts";

const MAX_FOLDER_DEPTH: number = 4;
const MAX_FOLDER_ENTRIES: number = 100_000;

const CAPTION_NAME: RegExp = /\.(?:srt|vtt|webvtt|jsonl|ndjson|json)$/i;
/** A benchmark's questions lie beside its captions, and must never be remembered. */
const OTHER_JSON_NAME: RegExp = /(?:question|egolifeqa|licen[cs]e).*\.json$/i;
const NAME_ORDER: Intl.Collator = new Intl.Collator("en", { numeric: true });

export function isFolder(path: string): boolean {
  return statOf(path).isDirectory();
}

/** In the order of their names, with part2 before part10. */
export function captionFilesIn(root: string): string[] {
  let entries = 0;
  const walk = (folder: string, depth: number): string[] =>
    namesIn(folder).flatMap((name) => {
      if (++entries > MAX_FOLDER_ENTRIES)
        throw new InputError(`${root}: it holds more than the limit of ${MAX_FOLDER_ENTRIES} entries`);
      const path = join(folder, name);
      const isCaptions = CAPTION_NAME.test(name) && !OTHER_JSON_NAME.test(name);
      // A broken link matters only if it should have been captions.
      if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return isCaptions ? [path] : [];
      if (depth === MAX_FOLDER_DEPTH)
        throw new InputError(`${path}: it is deeper than the limit of ${MAX_FOLDER_DEPTH} folders`);
      return walk(path, depth + 1);
    });
  return walk(root, 0);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith("."))
      .sort(NAME_ORDER.compare);
  } catch (error) {
    throw fileFault(folder, error);
  }
}

function statOf(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw fileFault(path, error);
  }
}
