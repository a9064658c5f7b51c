/**
 * Which known object a detection is. ConceptGraphs (Gu et al., 2024) compares point clouds and appearance. With
 * only boxes, an object's points are drawn into the new picture instead, and compared there and in depth.
 */
import { median } from "../maths.ts";
import { boxAround, holds, overlapOf, padded, shareInside } from "./boxes.ts";
import { along, distanceM, minus, type Vec3 } from "./geometry.ts";
import { floorTopM, type Lifted, lift, slackM, stateOfPoint } from "./lift.ts";
import { labelOf, type ObjectRow, shareOf } from "./object-row.ts";
import { type Box, type DepthViewpoint, type Detection, type Pixel, pixelOf } from "./viewpoint.ts";

/** Of one view, the surest are kept. */
export const MAX_DETECTIONS: number = 32;
const MIN_CONFIDENCE: number = 0.5;
/** Two boxes that overlap this much are one thing under two names. */
const SAME_BOX_OVERLAP: number = 0.7;
/** Under another name, a detection must fit an object's outline this well. */
const RENAMED_OVERLAP: number = 0.55;
/** Under the same name, this share of either must lie in the other. */
const CONTAINED_SHARE: number = 0.6;

export interface Found extends Detection {
  solid: Lifted;
  /** Its surface, as the picture has it. */
  pixels: Pixel[];
  depthM: number;
}

/** A known object, and those of its points that fall in the picture. */
export interface Expected {
  row: ObjectRow;
  pixels: Pixel[];
}

export function pixelsOf({ pose, lens }: DepthViewpoint, pointsM: readonly Vec3[]): Pixel[] {
  return pointsM.map((pointM) => pixelOf(pose, lens, pointM)).filter((pixel) => pixel !== undefined);
}

function depthMOf(pixels: readonly Pixel[]): number {
  return median(pixels.map(({ depthM }) => depthM));
}

function withSlack({ lens }: DepthViewpoint, box: Box, depthM: number): Box {
  const pad = slackM(depthM) / 2 / depthM;
  return padded(box, pad * lens.fx, pad * lens.fy);
}

function isRepeat(found: Found, surer: Found): boolean {
  if (overlapOf(found.box, surer.box) > SAME_BOX_OVERLAP) return true;
  const isNested = Math.max(shareInside(found.box, surer.box), shareInside(surer.box, found.box)) > 0.85;
  const reachM = slackM(found.depthM) + Math.max(found.solid.radiusM, surer.solid.radiusM) / 2;
  return found.label === surer.label && isNested && Math.abs(found.depthM - surer.depthM) < reachM;
}

/** The detections that can be placed, surest first, and each thing once. */
export function foundIn(viewpoint: DepthViewpoint, detections: readonly Detection[]): Found[] {
  const surest = detections
    .filter(({ confidence }) => confidence >= MIN_CONFIDENCE)
    .sort((a, b) => b.confidence - a.confidence)
    .slice(0, MAX_DETECTIONS);
  const floorM = floorTopM(viewpoint);
  const kept: Found[] = [];
  for (const { label, confidence, box } of surest) {
    const solid = lift(viewpoint, box, floorM);
    if (!solid) continue;
    const pixels = pixelsOf(viewpoint, solid.pointsM);
    const found = { label, confidence, box, solid, pixels, depthM: depthMOf(pixels) };
    if (!kept.some((surer) => isRepeat(found, surer))) kept.push(found);
  }
  return kept;
}

/** Of the angle between two lines of sight to a point. */
export function cosineAt(pointM: Vec3, a: Vec3, b: Vec3): number {
  return along(minus(a, pointM), minus(b, pointM)) / (distanceM(a, pointM) * distanceM(b, pointM));
}

/** Above 0 if the detection may be the object, and higher for a better fit. */
export function fitOf(viewpoint: DepthViewpoint, found: Found, { row, pixels }: Expected): number {
  const { radiusM, positionM } = found.solid;
  const slack = slackM(found.depthM);
  if (distanceM(positionM, row.positionM) > radiusM + row.radiusM + 2 * slack) return 0;
  const box = withSlack(viewpoint, found.box, found.depthM);
  const inside = pixels.filter((pixel) => holds(box, pixel));
  if (inside.length === 0) return 0;

  // Like is compared with like, since a long table seen end on has no one depth.
  const shared = withSlack(viewpoint, boxAround(inside), found.depthM);
  const facing = found.pixels.filter((pixel) => holds(shared, pixel));
  const behindM = depthMOf(inside) - (facing.length > 0 ? depthMOf(facing) : found.depthM);
  // From a new side, the surface that is known lies behind the one now seen, by up to the thing's thickness.
  const cameraM = viewpoint.pose.positionM;
  const cosine = Math.max(...row.sightings.map(({ fromM }) => cosineAt(row.positionM, fromM, cameraM)));
  const sizeM = Math.min(Math.max(radiusM, row.radiusM), 0.8);
  const reachM = 1.5 * slack + sizeM * (0.5 + (behindM > 0 ? (1 - cosine) / 2 : 0));
  const nearness = 1 - Math.abs(behindM) / reachM;
  if (nearness <= 0) return 0;

  const outline = withSlack(viewpoint, boxAround(pixels), found.depthM);
  const overlap = overlapOf(outline, box);
  if (shareOf(row, found.label) > 0.15) {
    const contained = Math.max(inside.length / Math.max(pixels.length, 4), shareInside(found.box, outline));
    if (contained < CONTAINED_SHARE) return 0;
    return overlap + nearness / 2 + (labelOf(row) === found.label ? 0.3 : 0.15);
  }
  const isLikeSized = Math.max(radiusM, row.radiusM) < 2 * Math.min(radiusM, row.radiusM);
  return row.goneMs === null && isLikeSized && overlap >= RENAMED_OVERLAP ? overlap + nearness / 2 : 0;
}

/** Its points, less those that this sighting disproves. So a bad box or a wrong merge does not last. */
export function pointsBorneOut(viewpoint: DepthViewpoint, found: Found, row: ObjectRow): Vec3[] {
  const box = withSlack(viewpoint, found.box, found.depthM);
  return row.pointsM.filter((pointM) => {
    const pixel = pixelOf(viewpoint.pose, viewpoint.lens, pointM);
    if (!pixel) return true;
    const state = stateOfPoint(viewpoint, pointM);
    return state === "unseen" || (state === "there" && holds(box, pixel));
  });
}

/** A box also takes in parts of the next chair. Points nearer to such a neighbour are left to it, if any remain. */
export function ownPoints(pointsM: Vec3[], row: ObjectRow, expected: readonly Expected[]): Vec3[] {
  const neighbours = expected
    .map((each) => each.row)
    .filter(
      (other) => row.apartFrom.includes(other.id) && other.goneMs === null && labelOf(other) === labelOf(row),
    );
  const own = pointsM.filter((pointM) =>
    neighbours.every(({ positionM }) => distanceM(pointM, row.positionM) <= distanceM(pointM, positionM)),
  );
  return own.length + row.pointsM.length > 0 ? own : pointsM;
}

/** For each detection, the objects that it is: none if it is new, and several if they are duplicates. */
export function associate(
  viewpoint: DepthViewpoint,
  founds: readonly Found[],
  expected: readonly Expected[],
  mayFuse: (row: ObjectRow) => boolean,
): Map<Found, ObjectRow[]> {
  const pairs = founds
    .flatMap((found) =>
      expected.map((each) => ({ found, row: each.row, fit: fitOf(viewpoint, found, each) })),
    )
    .filter(({ fit }) => fit > 0)
    .sort((a, b) => b.fit - a.fit);
  const matches = new Map(founds.map((found): [Found, ObjectRow[]] => [found, []]));
  const taken = new Set<ObjectRow>();
  const matchWhere = (mayJoin: (row: ObjectRow, rows: readonly ObjectRow[]) => boolean): void => {
    for (const { found, row } of pairs) {
      const rows = matches.get(found) as ObjectRow[];
      if (taken.has(row) || !mayJoin(row, rows)) continue;
      rows.push(row);
      taken.add(row);
    }
  };
  matchWhere((_, rows) => rows.length === 0);
  matchWhere(
    (row, rows) =>
      [row, ...rows].every(mayFuse) &&
      rows.every(({ id, apartFrom }) => !apartFrom.includes(row.id) && !row.apartFrom.includes(id)),
  );
  return matches;
}
