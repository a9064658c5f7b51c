import { expect } from "vitest";
import { distanceM } from "../../../operators/locate/geometry.ts";
import { rotationDeg } from "../../../operators/locate/trajectory.ts";
import { range } from "../../../operators/maths.ts";
import { poseSchema } from "../../../pipeline/config/pose-schema.ts";
import { block, viewOf, walls } from "../../support/room.ts";
import { depthPng } from "../../support/walk-folders.ts";

const ROOM = [
  ...walls(6, 5),
  block([3.5, 1, 0], [4.2, 1.8, 1.2], "crate", [200, 30, 30]),
  block([4, 3, 0], [4.6, 3.5, 1.8], "cabinet", [30, 30, 200]),
];

/** A camera that sidesteps and turns. `step` need not be whole. */
export function viewAt(step, width = 96, height = 64) {
  return viewOf(ROOM, [1 + 0.1 * step, 1 + 0.35 * step, 1.4], [5, 3.5 - 0.3 * step, 0.5], width, height);
}

export const VIEWS = range(0, 6).map((step) => viewAt(step));

export const settingsOf = (settings = {}) => poseSchema.parse(settings);

export const INTRINSICS = { width: 96, height: 64, fx: 76.8, fy: 76.8, cx: 47.5, cy: 31.5 };

export const plainPose = (stamp, { positionM, orientation }, rest = {}) => ({
  stamp,
  position: positionM,
  orientation,
  ...rest,
});

export const plainDepth = async (stamp, depth) => ({
  stamp,
  png: (await depthPng(depth)).toString("base64"),
});

export function expectPose(actual, expected) {
  expect(distanceM(actual.positionM, expected.positionM)).toBeLessThan(0.002);
  expect(rotationDeg(actual, expected)).toBeLessThan(0.2);
}

/** The share of the readings in `actual` that are within 3% of those in `expected`. */
export function depthAgreement(actual, expected) {
  const pairs = [...actual.millimetres]
    .map((mm, at) => [mm, expected.millimetres[at]])
    .filter(([mm]) => mm > 0);
  return pairs.filter(([mm, wanted]) => Math.abs(mm - wanted) <= 0.03 * wanted).length / pairs.length;
}
