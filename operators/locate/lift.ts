/** From a box in a picture to a thing in the world, and whether a later picture still has it there. */
import { mean, range, sum } from "../maths.ts";
import { clipped } from "./boxes.ts";
import { middleOf, radiusOf, spreadOut } from "./cloud.ts";
import { heightM, type Vec3 } from "./geometry.ts";
import {
  type Box,
  type DepthImage,
  type DepthViewpoint,
  depthMAt,
  type Pixel,
  pixelOf,
  pointAt,
  readingsIn,
  WHOLE_PICTURE,
} from "./viewpoint.ts";

export interface Solid {
  positionM: Vec3;
  radiusM: number;
  /** On its visible surface. */
  pointsM: Vec3[];
}

export interface Lifted extends Solid {
  /** From here, depth would show its absence. False for what is small or flat against its surroundings. */
  standsOut: boolean;
}

export type PlaceState = "there" | "empty" | "unseen";

/** Beyond this, depth and pose are too rough to place a thing. */
export const LIFT_RANGE_M: number = 6;
/** Beyond this, they are too rough to say that it has gone. */
const CHECK_RANGE_M: number = 4.5;
const MAX_POINTS: number = 32;
const MIN_READINGS: number = 4;
/** A large box is sampled down to about this many pixels. */
const MAX_READINGS: number = 256;
/** With fewer of a box's pixels read, the readings are likely to be of what lies around a dark or shiny thing. */
const MIN_READ_SHARE: number = 0.15;
/** How much a reading counts if it carries on a surface from outside the box. */
const SURROUNDINGS_WEIGHT: number = 0.1;
/** How many depths are tried as the thing's own. */
const TRIED_DEPTHS: number = 24;
/** This share of a thing's points must be in plain view for any verdict. */
const JUDGED_SHARE: number = 1 / 3;
/** Of those, this share must be seen through. The rest may lie on what it stood on. */
const EMPTY_SHARE: number = 0.6;
/** The lowest surface in a picture is the floor if it is this far below the camera. Nearer, it may be a table. */
const MIN_FLOOR_DROP_M: number = 1.1;
const FLOOR_THICKNESS_M: number = 0.12;

interface Reading extends Pixel {
  weight: number;
  /** How far in front of the surroundings. Undefined where they have no readings. */
  reliefM: number | undefined;
  isSurroundings: boolean;
}

/** How far two views may disagree about a point, through errors of pose and depth. */
export function slackM(depthM: number): number {
  return 0.05 + 0.025 * depthM;
}

function readingAt(depth: DepthImage, u: number, v: number): number {
  return u >= 0 && u < 1 && v >= 0 && v < 1 ? depthMAt(depth, u, v) : 0;
}

/** Inverse depth is linear across a plane, so this is exact for a floor, a wall or a table top. */
function depthMBetween(firstM: number, secondM: number, share: number): number {
  return firstM && secondM ? 1 / ((1 - share) / firstM + share / secondM) : 0;
}

/** What each pixel of the box would read if the surfaces around it ran on: across its row, and down its column. */
function surroundingsOf(depth: DepthImage, box: Box): (pixel: Pixel) => number[] {
  const padU = 1 / depth.width + 0.08 * (box[2] - box[0]);
  const padV = 1 / depth.height + 0.08 * (box[3] - box[1]);
  const [left, top, right, bottom] = [box[0] - padU, box[1] - padV, box[2] + padU, box[3] + padV];
  return ({ u, v }) =>
    [
      depthMBetween(readingAt(depth, left, v), readingAt(depth, right, v), (u - left) / (right - left)),
      depthMBetween(readingAt(depth, u, top), readingAt(depth, u, bottom), (v - top) / (bottom - top)),
    ].filter((depthM) => depthM > 0);
}

/** Up to this height is floor, which fills most of the box around a chair on thin legs. */
export function floorTopM({ pose, lens, depth, up }: DepthViewpoint): number {
  const heightsM = Float64Array.from(readingsIn(depth, WHOLE_PICTURE, 6), (pixel) =>
    heightM(pointAt(pose, lens, pixel), up),
  ).sort();
  const lowM = heightsM[Math.floor(0.05 * heightsM.length)] ?? Number.POSITIVE_INFINITY;
  const isFloor = lowM < heightM(pose.positionM, up) - MIN_FLOOR_DROP_M;
  return isFloor ? lowM + FLOOR_THICKNESS_M : Number.NEGATIVE_INFINITY;
}

function weighedReadings({ pose, lens, depth, up }: DepthViewpoint, box: Box, floorM: number): Reading[] {
  const [left, top, right, bottom] = box;
  const pixelCount = (right - left) * depth.width * (bottom - top) * depth.height;
  const step = Math.ceil(Math.sqrt(pixelCount / MAX_READINGS));
  const pixels = readingsIn(depth, box, step);
  if (pixels.length < (MIN_READ_SHARE * pixelCount) / step ** 2) return [];
  const surroundingsAt = surroundingsOf(depth, box);
  return pixels.map((pixel) => {
    const { u, v, depthM } = pixel;
    const reliefsM = surroundingsAt(pixel).map((behindM) => behindM - depthM);
    const isSurroundings =
      heightM(pointAt(pose, lens, pixel), up) < floorM ||
      reliefsM.some((reliefM) => Math.abs(reliefM) < 0.01 + 0.01 * depthM);
    const offCentre = ((u - left) / (right - left) - 0.5) ** 2 + ((v - top) / (bottom - top) - 0.5) ** 2;
    const weight = Math.exp(-6 * offCentre) * (isSurroundings ? SURROUNDINGS_WEIGHT : 1);
    const reliefM = reliefsM.length > 0 ? Math.max(...reliefsM) : undefined;
    return { u, v, depthM, weight, reliefM, isSurroundings };
  });
}

/** The run of depths with the most weight. A thing is taken to be no deeper than its box is long. */
function mainLayer(readings: readonly Reading[], boxSpan: number): Reading[] {
  const sorted = readings.toSorted((a, b) => a.depthM - b.depthM);
  const depthMOf = (index: number): number => (sorted[index] as Reading).depthM;
  let [peak, peakWeight] = [0, 0];
  for (const tried of range(0, TRIED_DEPTHS)) {
    const index = Math.floor(((tried + 0.5) / TRIED_DEPTHS) * sorted.length);
    // In proportion to depth, but fixed for all the readings, or the background would gain from its distance.
    const widthM = 0.03 + 0.25 * boxSpan * depthMOf(sorted.length >> 2);
    let weight = 0;
    for (const each of sorted) {
      weight += each.weight * Math.max(0, 1 - Math.abs(each.depthM - depthMOf(index)) / widthM);
    }
    // What is seen through a chair or between leaves can outweigh the thing, so the nearer layer is favoured.
    weight /= depthMOf(index);
    if (weight > peakWeight) [peak, peakWeight] = [index, weight];
  }
  const peakM = depthMOf(peak);
  const belongs = (index: number, neighbour: number): boolean =>
    index >= 0 &&
    index < sorted.length &&
    Math.abs(depthMOf(index) - peakM) <= 0.05 + 0.6 * boxSpan * peakM &&
    Math.abs(depthMOf(index) - depthMOf(neighbour)) <= 0.05 + 0.1 * boxSpan * peakM;
  let [first, last] = [peak, peak];
  while (belongs(first - 1, first)) first--;
  while (belongs(last + 1, last)) last++;
  return sorted.slice(first, last + 1);
}

/** Undefined if the box has too few readings, or the thing is too far. */
export function lift(
  viewpoint: DepthViewpoint,
  given: Box,
  floorM: number = floorTopM(viewpoint),
): Lifted | undefined {
  const { pose, lens } = viewpoint;
  const box = clipped(given);
  if (!(box[2] > box[0] && box[3] > box[1])) return undefined;
  const readings = weighedReadings(viewpoint, box, floorM);
  const apart = readings.filter(({ isSurroundings }) => !isSurroundings);
  const weightOf = (some: readonly Reading[]): number => sum(some.map(({ weight }) => weight));
  const isFlat = apart.length < MIN_READINGS || weightOf(apart) < 0.6 * weightOf(readings);
  if (readings.length < MIN_READINGS) return undefined;
  const boxSpan = Math.max((box[2] - box[0]) / lens.fx, (box[3] - box[1]) / lens.fy);
  const layer = mainLayer(isFlat ? readings : apart, boxSpan);
  const depthM = mean(layer.map((each) => each.depthM));
  if (layer.length < MIN_READINGS || depthM > LIFT_RANGE_M) return undefined;

  const surfaceM = layer.map((pixel) => pointAt(pose, lens, pixel));
  const positionM = middleOf(surfaceM);
  const radiusM = radiusOf(surfaceM, positionM);
  const reliefsM = layer.map(({ reliefM }) => reliefM ?? radiusM);
  const clear = reliefsM.filter((reliefM) => reliefM > 2 * slackM(depthM));
  const standsOut = clear.length >= EMPTY_SHARE * layer.length;
  return { positionM, radiusM, pointsM: spreadOut(surfaceM, MAX_POINTS), standsOut };
}

/** The pixels around it are read too, so that a small error of pose does not look past an edge. */
export function stateOfPoint({ pose, lens, depth }: DepthViewpoint, pointM: Vec3): PlaceState {
  const pixel = pixelOf(pose, lens, pointM);
  if (!pixel || pixel.depthM > CHECK_RANGE_M) return "unseen";
  const { u, v, depthM } = pixel;
  const slack = slackM(depthM);
  const straightM = depthMAt(depth, u, v);
  if (straightM === 0 || straightM < depthM - slack) return "unseen";
  const stepU = Math.max(1 / depth.width, (0.03 * lens.fx) / depthM);
  const stepV = Math.max(1 / depth.height, (0.03 * lens.fy) / depthM);
  for (let row = -1; row <= 1; row++) {
    for (let column = -1; column <= 1; column++) {
      const readM = readingAt(depth, u + column * stepU, v + row * stepV);
      if (readM > 0 && Math.abs(readM - depthM) <= slack) return "there";
    }
  }
  return "empty";
}

/** "unseen" is out of view, hidden, too far, or without readings. */
export function stateOf(viewpoint: DepthViewpoint, pointsM: readonly Vec3[]): PlaceState {
  const judged = pointsM.map((pointM) => stateOfPoint(viewpoint, pointM)).filter((each) => each !== "unseen");
  if (judged.length === 0 || judged.length < JUDGED_SHARE * pointsM.length) return "unseen";
  const emptyCount = judged.filter((each) => each === "empty").length;
  if (emptyCount < EMPTY_SHARE * judged.length) return "there";
  return emptyCount >= JUDGED_SHARE * pointsM.length ? "empty" : "unseen";
}
