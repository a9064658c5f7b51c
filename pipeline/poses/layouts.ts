import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../errors.ts";
import { listListed } from "./listed-layout.ts";
import { filesIn, type Listing } from "./listing.ts";
import { listScanNet, listSevenScenes, SEVEN_SCENES_PICTURE } from "./per-frame-layouts.ts";
import { listTum } from "./tum-layout.ts";

/** Tells a folder's layout from what it holds. */
export function listFolder(folder: string, fps: number | undefined): Listing {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (has("rgb.txt")) return listTum(folder);
  if (has("images") && has("poses.txt")) return listListed(folder, fps);
  if (has("color") && has("pose")) return listScanNet(folder, fps);
  if (filesIn(folder, SEVEN_SCENES_PICTURE).length > 0) return listSevenScenes(folder, fps);
  const [sequence] = filesIn(folder, /^seq-\d+$/);
  if (sequence)
    throw new InputError(`${folder}: name the sequences inside it, such as ${basename(sequence)}`);
  throw new InputError(
    `${folder}: is a folder, but not a posed one. Expected images/ and poses.txt; rgb.txt and groundtruth.txt (TUM); color/ and pose/ (ScanNet); or frame-000000.color.png and .pose.txt (7-Scenes)`,
  );
}
