import { describe, expect, it } from "vitest";
import { distanceM } from "../../../operators/locate/geometry.ts";
import { lift, stateOf } from "../../../operators/locate/lift.ts";
import { block, viewOf, walls } from "../../support/room.ts";

const ROOM = walls(8, 10);
const CRATE = block([3.7, 3, 0], [4.3, 3.6, 0.7], "crate");
const MIDDLE = [4, 3.3, 0.35];
const FROM = [4, 1, 1.3];
const look = (blocks, fromM = FROM, targetM = MIDDLE) => viewOf([...ROOM, ...blocks], fromM, targetM);
const isOn = ({ min, max }, pointM) =>
  pointM.every((at, axis) => at > min[axis] - 0.02 && at < max[axis] + 0.02);
const shareOn = (thing, { pointsM }) => pointsM.filter((each) => isOn(thing, each)).length / pointsM.length;
const { viewpoint, detections } = look([CRATE]);
const { box } = detections[0];

describe("lift", () => {
  it("gives the place, the size and a few points of the surface", () => {
    const solid = lift(viewpoint, box);
    // Only the near side is seen, so the place leans towards the camera.
    expect(distanceM(solid.positionM, MIDDLE)).toBeLessThan(0.2);
    expect(solid.radiusM).toBeGreaterThan(0.3);
    expect(solid.radiusM).toBeLessThan(0.6);
    expect(solid.pointsM.length).toBeLessThanOrEqual(32);
    expect(shareOn(CRATE, solid)).toBe(1);
    expect(solid.standsOut).toBe(true);
  });

  it("leaves out the background of a loose box", () => {
    const loose = [box[0] - 0.08, box[1] - 0.12, box[2] + 0.08, box[3] + 0.12];
    expect(shareOn(CRATE, lift(viewpoint, loose))).toBeGreaterThan(0.9);
  });

  it("leaves out a post that stands in front", () => {
    const hidden = look([CRATE, block([3.96, 1.9, 0], [4.04, 2, 2])]);
    expect(shareOn(CRATE, lift(hidden.viewpoint, box))).toBeGreaterThan(0.9);
  });

  it("leaves out the floor under a chair on thin legs, among others", () => {
    const backAt = (x) => block([x - 0.2, 3, 0.6], [x + 0.2, 3.05, 0.8]);
    const others = [block([3.3, 2.9, 0], [3.78, 3.6, 0.8]), block([4.22, 2.9, 0], [4.7, 3.6, 0.8])];
    const top = block([3.3, 3.1, 0.7], [4.7, 4, 0.75]);
    const outline = look([block([3.8, 2.6, 0], [4.2, 3.05, 0.8], "chair")]).detections[0].box;
    const solid = lift(look([backAt(4), top, ...others]).viewpoint, outline);
    expect(Math.min(...solid.pointsM.map((pointM) => pointM[2]))).toBeGreaterThan(0.1);
  });

  it("bears holes in the depth, but not a box that is nearly all hole", () => {
    const keeping = (every) => {
      const millimetres = viewpoint.depth.millimetres.map((each, at) =>
        (at * 7919) % 101 < every ? each : 0,
      );
      return { ...viewpoint, depth: { ...viewpoint.depth, millimetres } };
    };
    expect(distanceM(lift(keeping(50), box).positionM, MIDDLE)).toBeLessThan(0.25);
    expect(lift(keeping(5), box)).toBeUndefined();
  });

  it("places a poster, and knows that depth could not tell if it went", () => {
    const view = look([block([3.6, 0, 1], [4.4, 0.01, 1.6], "poster")], [3, 2, 1.3], [4, 0, 1.3]);
    const solid = lift(view.viewpoint, view.detections[0].box);
    expect(distanceM(solid.positionM, [4, 0, 1.3])).toBeLessThan(0.1);
    expect(solid.standsOut).toBe(false);
  });

  it.each([
    [[0.5, 0.5, 0.5, 0.5]],
    [[0.6, 0.6, 0.4, 0.4]],
    [[1.1, 0, 1.5, 1]],
    [[Number.NaN, 0, 1, 1]],
    [[0.4, 0, 0.6, 0.1]],
  ])("gives nothing for a box that is empty, outside or too far: %j", (bad) => {
    expect(lift(viewpoint, bad)).toBeUndefined();
  });
});

describe("stateOf", () => {
  const { pointsM } = lift(viewpoint, box);
  const blind = { ...viewpoint, depth: { ...viewpoint.depth, millimetres: new Uint16Array(96 * 64) } };

  it.each([
    ["there", "from another place", look([CRATE], [2.5, 1.5, 1.3]).viewpoint],
    ["empty", "once it is taken away", look([]).viewpoint],
    ["empty", "from behind, once it is taken away", look([], [4, 6, 1.3]).viewpoint],
    ["unseen", "behind a screen", look([block([3, 2, 0], [5, 2.1, 2])]).viewpoint],
    ["unseen", "when looking away", look([], FROM, [0, 1, 1]).viewpoint],
    ["unseen", "from far off", look([], [4, 9.5, 1.3]).viewpoint],
    ["unseen", "without readings", blind],
  ])("is %s %s", (state, _, from) => {
    expect(stateOf(from, pointsM)).toBe(state);
  });
});
