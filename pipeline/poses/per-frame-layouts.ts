/** The layouts that give each frame a pose file: 7-Scenes (Shotton et al., 2013) and ScanNet (Dai et al., 2017). */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Flaw, poseOfMatrix } from "../../operators/locate/conventions.ts";
import type { Pose } from "../../operators/locate/geometry.ts";
import { messageOf } from "../errors.ts";
import {
  byStem,
  filesIn,
  type ListedFrame,
  type Listing,
  readIntrinsics,
  stemOf,
  timeUsOf,
} from "./listing.ts";
import { readNumbers } from "./tables.ts";

export const SEVEN_SCENES_PICTURE: RegExp = /\.color\.(png|jpe?g)$/i;
const USUAL_FPS: number = 30;
const KINECT_SIZE = { width: 640, height: 480 } as const;

export function listSevenScenes(folder: string, fps: number = USUAL_FPS): Listing {
  const beside = (picture: string, ending: string): string => picture.replace(SEVEN_SCENES_PICTURE, ending);
  const frames = framesOf(filesIn(folder, SEVEN_SCENES_PICTURE), fps, (picture) => {
    const depth = beside(picture, ".depth.png");
    return { pose: beside(picture, ".pose.txt"), depth: existsSync(depth) ? depth : undefined };
  });
  return {
    frames,
    up: "-y",
    unitsPerM: 1000,
    intrinsicsFiles: ["K.txt", "camera-intrinsics.txt", "../camera-intrinsics.txt"].map((name) =>
      join(folder, name),
    ),
    usual: {
      name: "7-Scenes",
      picture: { fx: 525, fy: 525, cx: 320, cy: 240, size: KINECT_SIZE },
      depth: { fx: 585, fy: 585, cx: 320, cy: 240, size: KINECT_SIZE },
    },
  };
}

export function listScanNet(folder: string, fps: number = USUAL_FPS): Listing {
  const depths = byStem(filesIn(join(folder, "depth")));
  const frames = framesOf(filesIn(join(folder, "color")), fps, (picture) => ({
    pose: join(folder, "pose", `${stemOf(picture)}.txt`),
    depth: depths.get(stemOf(picture)),
  }));
  const places = (name: string): string[] => [join(folder, "intrinsic", name), join(folder, name)];
  return {
    frames,
    up: "z",
    unitsPerM: 1000,
    intrinsicsFiles: [...places("intrinsic_color.txt"), join(folder, "K.txt")],
    depthIntrinsics: readIntrinsics(places("intrinsic_depth.txt")),
  };
}

function framesOf(
  pictures: readonly string[],
  fps: number,
  filesOf: (picture: string) => { pose: string; depth: string | undefined },
): ListedFrame[] {
  const numbers = frameNumbersOf(pictures);
  return pictures.map((picture, place) => {
    const { pose, depth } = filesOf(picture);
    const timeUs = timeUsOf((numbers[place] as number) - (numbers[0] as number), fps);
    return { picture, timeUs, given: readPose(pose), depth: depth ? { path: depth } : undefined };
  });
}

/** An export of every tenth frame keeps its timing. Names that are not frame numbers are counted instead. */
function frameNumbersOf(pictures: readonly string[]): number[] {
  const numbers = pictures.map((picture) => Number(/^\D*(\d{1,7})\D*$/.exec(stemOf(picture))?.[1]));
  const isRising = numbers.every((number, place) => number > (numbers[place - 1] ?? -1));
  return isRising ? numbers : pictures.map((_, place) => place);
}

function readPose(path: string): Pose | Flaw {
  try {
    return poseOfMatrix(readNumbers(path));
  } catch (error) {
    return { flaw: `the pose file cannot be read: ${messageOf(error).replace(`${path}: `, "")}` };
  }
}
