import { expect, test } from "vitest";
import { find } from "../../../operators/locate/find.ts";
import { ObjectMap } from "../../../operators/locate/objects.ts";
import { REGIONS } from "../../../operators/locate/regions.ts";
import { shelvesInRam } from "../../../operators/locate/shelf.ts";
import { packRows } from "../../../operators/packed-rows.ts";
import { understand } from "../../../operators/recall/understand.ts";
import { fakeModels, unit } from "../../support/fakes.ts";
import { block, viewOf, walls } from "../../support/room.ts";

const PLAN = understand({
  question: "Where is the red chair?",
  memory: "spatial",
  nowMs: 0,
  untilMs: Infinity,
});
const SOUGHT = {
  subject: "red chair",
  cue: unit(1, 0),
  subjectCue: unit(1, 0),
  isNamed: async (label) => label === "chair",
};
const chairAt = (x) => block([x - 0.25, 2.5, 0], [x + 0.25, 3, 0.9], "chair");

/** Each shot has its things, where it looks, its regions' points, and whether the model sees the subject in it. */
function search(shots, leftMs = Infinity) {
  const map = new ObjectMap(shelvesInRam(), "z");
  const seen = shots.map(({ things, x, points, undetected }, timeMs) => {
    const { viewpoint, detections } = viewOf([...walls(8, 4), ...things], [x, 0.5, 1.3], [x, 3, 0.4]);
    const graded = detections.map((each) => ({ ...each, confidence: 0.91 + 0.08 * each.box[0] }));
    map.add({ keyframeId: `${timeMs}`, timeMs, viewpoint, detections: undetected ? undefined : graded });
    const looks = packRows(REGIONS.map((box) => Float32Array.of(points(box) / 100, 0)));
    return { keyframeId: `${timeMs}`, timeMs, looks, viewpoint };
  });
  const score = async ({ parts: [{ id }] }) => (shots[id].shows ? [[0], [-3]] : [[-3], [0]]);
  const memory = { viewpoint: (id) => seen[id].viewpoint, visualTokens: () => ({}) };
  const source = { memory, models: fakeModels({ score }), leftMs: () => leftMs };
  return find(source, { views: seen, objects: map.objects() }, PLAN, SOUGHT);
}

test("of two objects of one name in a view, it takes the one that looks the part", async () => {
  const points = ([left, , right]) => (right - left === 1 ? 10 : left === 0 ? 11 : 3);
  const { spot } = await search([{ things: [chairAt(3), chairAt(5)], x: 4, points, shows: true }]);
  expect(spot.positionM[0]).toBeCloseTo(3, 0);
});

test("a look-alike does not stand in for a thing that has gone", async () => {
  const { spot } = await search([
    { things: [chairAt(2)], x: 2, points: () => 10, shows: true },
    { things: [], x: 2, points: () => 2 },
    { things: [], x: 6.5, points: () => 10 },
  ]);
  expect(spot).toMatchObject({ keyframeId: "0", goneMs: 1 });
});

test("views that the detector skipped do not count against an object", async () => {
  const shot = { things: [chairAt(2)], x: 2, points: () => 10, shows: true };
  const { spot } = await search([shot, ...Array(8).fill({ ...shot, undetected: true })]);
  expect(spot).toMatchObject({ keyframeId: "0", points: expect.closeTo(12), goneMs: null });
});

test("the model reorders the best views, if there is time", async () => {
  const shots = [
    { things: [], x: 2, points: () => 9, shows: true },
    { things: [], x: 6, points: () => 10 },
  ];
  expect((await search(shots)).spot.keyframeId).toBe("0");
  expect((await search(shots, 1000)).spot.keyframeId).toBe("1");
});
