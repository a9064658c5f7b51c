/** A recorded walk: a folder of pictures with poses, and perhaps depth. */
import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { RgbImage } from "../../native/index.ts";
import { isFlaw, opticalPose } from "../../operators/locate/conventions.ts";
import type { Pose, UpAxis } from "../../operators/locate/geometry.ts";
import { thinnedDepth, warpedDepth } from "../../operators/locate/register-depth.ts";
import { type Settings, spacingOf, type ViewPair } from "../../operators/locate/reprojection.ts";
import type { DepthImage, Lens, Viewpoint } from "../../operators/locate/viewpoint.ts";
import { range } from "../../operators/maths.ts";
import { blaming } from "../config/faults.ts";
import type { PoseSettings } from "../config/pose-schema.ts";
import { InputError, messageOf } from "../errors.ts";
import { settingsWarnings } from "./check-settings.ts";
import { pictureSize, readDepth, readPicture } from "./images.ts";
import {
  checkDepthShape,
  type Intrinsics,
  intrinsicsOf,
  isSameShape,
  lensOf,
  type Size,
} from "./intrinsics.ts";
import { listFolder } from "./layouts.ts";
import { type ListedFrame, type Listing, readIntrinsics, stemOf } from "./listing.ts";
import { Tally } from "./tally.ts";

export interface Walk {
  name: string;
  /** Damage inside a depth image is found when it is read, and is then added here. */
  readonly warnings: string[];
  frames: WalkFrame[];
}

export interface WalkFrame {
  /** The image file's stem. */
  name: string;
  timeUs: number;
  pose: Pose | undefined;
  /** Rejects with an `InputError` if the file is missing or damaged. */
  image(maxEdgePx: number): Promise<RgbImage>;
  viewpoint(): Promise<Viewpoint | undefined>;
}

type PosedFrame = ListedFrame & { given: Pose };

interface Optics {
  size: Size;
  lens: Lens | undefined;
  depthIntrinsics: Intrinsics | undefined;
  notices: string[];
}

/** How many frames are tried, from all over the walk, to learn its size and check its settings. */
const SAMPLES: number = 12;

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Throws an `InputError` if the folder cannot work. */
export async function openWalk(folder: string, settings: PoseSettings): Promise<Walk> {
  if (!isFolder(folder)) throw new InputError(`${folder}: no such folder`);
  const listing = listFolder(folder, settings.fps);
  const { frames } = listing;
  if (frames.length === 0) throw new InputError(`${folder}: has no images`);
  const unposed = new Tally();
  for (const { picture, given } of frames) if (isFlaw(given)) unposed.add(basename(picture), given.flaw);
  const posed = frames.filter(isPosed);
  if (posed.length === 0) throw new InputError(`${folder}: ${unposed.summary(() => "no frame has a pose")}`);

  const optics = await opticsOf(folder, listing, settings);
  const reader = new FrameReader(listing, optics, settings);
  const name = basename(resolve(folder));
  const opening = [
    ...(listing.warnings ?? []),
    ...optics.notices,
    ...unposed.summary((count) => `frames left without a pose: ${count} of ${frames.length}`),
    ...(await reader.check(folder, posed)),
  ];
  return {
    name,
    frames: frames.map((frame) => reader.frameOf(frame)),
    get warnings(): string[] {
      const depthless = reader.depthless.summary((count) => `frames left without depth: ${count}`);
      return [...opening, ...depthless].map((warning) => `${name}: ${warning}`);
    },
  };
}

async function opticsOf(folder: string, listing: Listing, settings: PoseSettings): Promise<Optics> {
  const size = await firstSize(folder, listing.frames);
  const hasDepth = listing.frames.some(({ depth }) => depth);
  const stated = settings.intrinsics
    ? intrinsicsOf(settings.intrinsics)
    : readIntrinsics(listing.intrinsicsFiles);
  if (stated) {
    const lens = blaming(folder, () => lensOf(stated, size));
    return { size, lens, depthIntrinsics: listing.depthIntrinsics, notices: [] };
  }
  const { usual } = listing;
  const fix = `add ${basename(listing.intrinsicsFiles[0] as string)}, or set poses.intrinsics`;
  if (usual && isSameShape(usual.picture.size ?? size, size)) {
    const notice = `has no intrinsics, so the usual ones for ${usual.name} are used (focal length ${usual.picture.fx} px). For another camera, ${fix}`;
    return { size, lens: lensOf(usual.picture, size), depthIntrinsics: usual.depth, notices: [notice] };
  }
  if (hasDepth) throw new InputError(`${folder}: has depth but no intrinsics; ${fix}`);
  return { size, lens: undefined, depthIntrinsics: undefined, notices: [] };
}

async function firstSize(folder: string, frames: readonly ListedFrame[]): Promise<Size> {
  let fault: unknown;
  for (const { picture } of spread(frames)) {
    try {
      return await pictureSize(picture);
    } catch (error) {
      fault ??= `${picture}: ${causeOf(error, picture)}`;
    }
  }
  throw new InputError(`${folder}: its images cannot be read (${fault})`);
}

class FrameReader {
  readonly depthless: Tally = new Tally();
  private readonly settings: Settings;
  private readonly world: { frame: string; up: UpAxis };

  constructor(
    listing: Listing,
    private readonly optics: Optics,
    { frame, up, axes = "optical", inverted, depthScale }: PoseSettings,
  ) {
    this.settings = { axes, inverted, unitsPerM: depthScale ?? listing.unitsPerM };
    this.world = { frame, up: up ?? listing.up };
  }

  frameOf(frame: ListedFrame): WalkFrame {
    const { picture, timeUs } = frame;
    const pose = isPosed(frame) ? opticalPose(frame.given, this.settings) : undefined;
    return {
      name: stemOf(picture),
      timeUs,
      pose,
      image: (maxEdgePx: number): Promise<RgbImage> =>
        readPicture(picture, maxEdgePx).catch((error: unknown) => {
          throw new InputError(`${picture}: ${causeOf(error, picture)}`);
        }),
      viewpoint: async (): Promise<Viewpoint | undefined> =>
        pose && { ...this.world, pose, lens: this.optics.lens, depth: await this.depthOf(frame, pose) },
    };
  }

  /** Refuses a folder whose depth cannot be read at all, and otherwise gives its warnings. */
  async check(folder: string, posed: readonly PosedFrame[]): Promise<string[]> {
    const deep = posed.filter(({ depth }) => depth);
    const given = spread(posed, 20 * SAMPLES).map((frame) => frame.given);
    const warnings = settingsWarnings(await this.pairsOf(deep), given, this.settings, this.world.up);
    if (deep.length === 0)
      return ["has no depth, so only where the camera stood and looked is remembered", ...warnings];
    if (!(await this.isAnyDepthReadable(deep)))
      throw new InputError(`${folder}: ${this.depthless.summary(() => "its depth images cannot be used")}`);
    for (const { picture, depth } of posed)
      if (!depth) this.depthless.add(basename(picture), "it has no depth image");
    return warnings;
  }

  private async isAnyDepthReadable(frames: readonly PosedFrame[]): Promise<boolean> {
    for (const frame of spread(frames)) if (await this.depthAsTaken(frame)) return true;
    return false;
  }

  private async pairsOf(frames: readonly PosedFrame[]): Promise<ViewPair[]> {
    const { lens } = this.optics;
    const pairs: ViewPair[] = [];
    for (const place of spread(range(0, frames.length))) {
      const first = frames[place] as PosedFrame;
      const second = frames.slice(place + 1).find(({ given }) => spacingOf(first.given, given) !== "near");
      if (!lens || !second || spacingOf(first.given, second.given) === "far") continue;
      const [from, to] = await Promise.all(
        [first, second].map(async (frame) => {
          const depth = await this.depthAsTaken(frame);
          return depth && { given: frame.depth?.given ?? frame.given, lens, depth };
        }),
      );
      if (from && to) pairs.push([from, to]);
    }
    return pairs;
  }

  private async depthOf(frame: ListedFrame, pose: Pose): Promise<DepthImage | undefined> {
    const depth = await this.depthAsTaken(frame);
    const [takenFrom, { lens }] = [frame.depth?.given, this.optics];
    if (!depth || !takenFrom || !lens) return depth;
    return warpedDepth(depth, lens, opticalPose(takenFrom, this.settings), pose);
  }

  private async depthAsTaken({ picture, depth }: ListedFrame): Promise<DepthImage | undefined> {
    const { size, lens, depthIntrinsics } = this.optics;
    if (!depth || !lens) return undefined;
    try {
      const raw = await readDepth(depth.path);
      if (!depthIntrinsics) checkDepthShape(raw, size);
      const lenses = depthIntrinsics && { picture: lens, depth: lensOf(depthIntrinsics, raw) };
      return thinnedDepth(raw, this.settings.unitsPerM, lenses);
    } catch (error) {
      this.depthless.add(basename(picture), `its depth image cannot be used: ${causeOf(error, depth.path)}`);
      return undefined;
    }
  }
}

function isPosed(frame: ListedFrame): frame is PosedFrame {
  return !isFlaw(frame.given);
}

function spread<Item>(items: readonly Item[], count: number = SAMPLES): Item[] {
  const step = Math.ceil(items.length / count);
  return items.filter((_, place) => place % step === 0);
}

/** Without the path, so that like faults read alike. */
function causeOf(error: unknown, path: string): string {
  return messageOf(error).replace(`: ${path}`, "").replace(/\n.*/s, "");
}
