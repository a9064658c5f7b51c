import fc from "fast-check";
import { pack, unpack } from "msgpackr";
import { describe, expect, it } from "vitest";
import { distanceM, lookingAt } from "../../../operators/locate/geometry.ts";
import { MAX_SIGHTINGS } from "../../../operators/locate/object-row.ts";
import { ObjectMap } from "../../../operators/locate/objects.ts";
import { shelvesInRam } from "../../../operators/locate/shelf.ts";
import { range, sum } from "../../../operators/maths.ts";
import { block, viewOf, walls } from "../../support/room.ts";

const ROOM = walls(8, 8);
const chairAt = (x, y) => block([x - 0.25, y - 0.25, 0], [x + 0.25, y + 0.25, 0.9], "chair");
const TABLE = block([3.3, 3.6, 0], [4.7, 4.4, 0.75], "table");
const CUP = block([3.95, 3.9, 0.75], [4.05, 4, 0.87], "cup");
const FRONT = [4, 2, 1.4];
const CENTRE = [4, 4, 0.6];
/** Drawing a view takes far longer than adding it. */
const drawn = new Map();

/** A map, and a way to show it the room. `detect` stands between the perfect detector and the map. */
function mapping(shelves = shelvesInRam(), maxObjects = undefined) {
  const map = new ObjectMap(shelves, "z", maxObjects);
  let count = 0;
  const add = (view) => map.add({ keyframeId: `k${++count}`, timeMs: count * 1000, ...view });
  const look = (blocks, fromM = FRONT, targetM = CENTRE, detect = (all) => all) => {
    const key = JSON.stringify([blocks, fromM, targetM]);
    if (!drawn.has(key)) drawn.set(key, viewOf([...ROOM, ...blocks], fromM, targetM));
    const { viewpoint, detections } = drawn.get(key);
    add({ viewpoint, detections: detect(detections) });
  };
  const present = () => map.objects().filter(({ goneMs }) => goneMs === null);
  const labels = () => present().map(({ label }) => label);
  return { map, add, look, present, labels };
}

function circle(count, radiusM) {
  const angles = range(0, count).map((step) => (2 * Math.PI * step) / count);
  return angles.map((angle) => [4 + radiusM * Math.sin(angle), 4 - radiusM * Math.cos(angle), 1.4]);
}

const changed = (change) => (all) => all.map((each) => ({ ...each, ...change }));
const none = () => [];

describe("merging", () => {
  it("makes one object of a chair seen from all sides, and bounds its sightings", () => {
    const { map, look } = mapping();
    for (const fromM of circle(14, 2)) look([chairAt(4, 4)], fromM);
    const [chair, ...others] = map.objects();
    expect(others).toEqual([]);
    expect(chair).toMatchObject({
      sightingCount: 14,
      firstSeenMs: 1000,
      lastSeenMs: 14_000,
      isConfirmed: true,
    });
    expect(distanceM(chair.positionM, [4, 4, 0.45])).toBeLessThan(0.15);
    expect(chair.sightings).toHaveLength(MAX_SIGHTINGS);
    expect(chair.sightings.map(({ keyframeId }) => keyframeId)).toContain("k14");
  });

  it("knows a chair from behind", () => {
    const { look, labels } = mapping();
    for (const fromM of circle(2, 2)) look([chairAt(4, 4)], fromM);
    expect(labels()).toEqual(["chair"]);
  });

  const SOFA = block([2, 4, 0], [6, 4.8, 0.8], "couch");
  it.each([
    ["in turn", [2.3, 3.4, 4.5, 5.6]],
    ["whose ends were first taken for two", [2.3, 5.7, 4]],
  ])("joins the parts of a long sofa %s", (_, places) => {
    const { map, look } = mapping();
    for (const x of places) look([SOFA], [x, 2.4, 1.3], [x, 4.4, 0.4]);
    expect(map.objects()).toMatchObject([{ id: "1", sightingCount: places.length }]);
    expect(Math.abs(map.objects()[0].positionM[0] - 4)).toBeLessThan(0.6);
  });

  it("takes a vote when the class flips, and counts two names for one box once", () => {
    const { map, look } = mapping();
    const sofa = block([3.2, 4, 0], [4.8, 4.8, 0.8], "couch");
    look([sofa], FRONT, CENTRE, changed({ label: "bench", confidence: 0.7 }));
    look([sofa], [3.5, 2, 1.4]);
    look([sofa], [4.5, 2, 1.4], CENTRE, ([each]) => [each, { ...each, label: "bed", confidence: 0.6 }]);
    expect(map.objects()).toMatchObject([{ label: "couch", sightingCount: 3 }]);
  });

  it("keeps two chairs side by side apart, even after one box around both", () => {
    const { look, present } = mapping();
    const chairs = [chairAt(3.7, 4), chairAt(4.3, 4)];
    for (const fromM of circle(12, 2.2)) look(chairs, fromM);
    look(chairs, FRONT, CENTRE, ([a, b]) => [{ ...a, box: [a.box[0], a.box[1], b.box[2], b.box[3]] }]);
    look(chairs);
    look(chairs);
    expect(present().map(({ positionM }) => positionM[0])).toEqual([
      expect.closeTo(3.7, 0.7),
      expect.closeTo(4.3, 0.7),
    ]);
  });

  it("keeps two chairs apart that were never detected together", () => {
    const { look, labels } = mapping();
    for (const at of [0, 1, 0, 1])
      look([chairAt(3.7, 4), chairAt(4.3, 4)], FRONT, CENTRE, (all) => [all[at]]);
    expect(labels()).toEqual(["chair", "chair"]);
  });

  it("keeps a cup apart from its table", () => {
    const { look, labels, present } = mapping();
    for (const fromM of circle(8, 1.6)) look([TABLE, CUP], fromM);
    expect(labels().sort()).toEqual(["cup", "table"]);
    const cup = present().find(({ label }) => label === "cup");
    expect(distanceM(cup.positionM, [4, 3.95, 0.81])).toBeLessThan(0.08);
  });

  it("drops a doubtful object that is not seen again", () => {
    const { map, look } = mapping();
    look([TABLE], FRONT, CENTRE, changed({ confidence: 0.6 }));
    expect(map.objects()).toMatchObject([{ isConfirmed: false }]);
    for (const _ of range(0, 2)) look([TABLE], FRONT, CENTRE, none);
    expect(map.objects()).toEqual([]);
  });

  it("confirms an unsure object from a second place, and not by a second look from the first", () => {
    const { map, look } = mapping();
    const confirmed = [FRONT, FRONT, [3, 2, 1.4]].map((fromM) => {
      look([TABLE], fromM, CENTRE, changed({ confidence: 0.8 }));
      return map.objects().map(({ isConfirmed }) => isConfirmed);
    });
    expect(confirmed).toEqual([[false], [false], [true]]);
  });

  it("adds nothing without depth", () => {
    const { map, add } = mapping();
    const { viewpoint, detections } = viewOf([TABLE], FRONT, CENTRE);
    add({ viewpoint: { ...viewpoint, depth: undefined }, detections });
    expect([map.objects(), map.snapshots()]).toEqual([[], []]);
  });
});

describe("change", () => {
  it("follows a chair that is moved", () => {
    const { map, look } = mapping();
    look([chairAt(3.4, 4)]);
    look([chairAt(4.6, 4)]);
    const [before, after] = map.objects();
    expect([before.goneMs, after.goneMs]).toEqual([2000, null]);
    expect(after.positionM[0]).toBeCloseTo(4.6, 0.7);
    expect(map.snapshots()).toEqual([{ keyframeId: "k2", timeMs: 2000, objectIds: [after.id] }]);
  });

  it("retires a chair that is taken away, and has it back when it returns", () => {
    const { map, look } = mapping();
    look([chairAt(4, 4)]);
    look([], [2, 4, 1.4]);
    look([]);
    expect(map.objects()).toMatchObject([{ id: "1", goneMs: 2000, lastSeenMs: 1000 }]);
    expect(map.snapshots()).toEqual([]);
    look([chairAt(4.05, 4)]);
    expect(map.objects()).toMatchObject([{ id: "1", goneMs: null, sightingCount: 2 }]);
  });

  it("lets no view from an earlier date retire, move or bring back an object", () => {
    const { map, add, look } = mapping();
    const earlier = (blocks, timeMs) => add({ ...viewOf([...ROOM, ...blocks], FRONT, CENTRE), timeMs });
    look([chairAt(4, 4)]);
    const [{ positionM }] = map.objects();
    earlier([], 400);
    earlier([chairAt(4.15, 4)], 500);
    expect(map.objects()).toMatchObject([{ goneMs: null, firstSeenMs: 500, lastSeenMs: 1000, positionM }]);
    look([]);
    earlier([chairAt(4, 4)], 600);
    expect(map.objects()).toMatchObject([{ goneMs: 4000, lastSeenMs: 1000, sightingCount: 3 }]);
  });

  it("does not take hidden for gone", () => {
    const { look, labels } = mapping();
    look([TABLE, CUP]);
    for (const _ of range(0, 8)) look([block([2, 3, 0], [6, 3.1, 2])]);
    expect(labels().sort()).toEqual(["cup", "table"]);
  });

  it("believes depth over a detector that misses", () => {
    const { look, labels } = mapping();
    for (const at of range(0, 16)) look([chairAt(4, 4)], FRONT, CENTRE, at < 4 ? undefined : none);
    expect(labels()).toEqual(["chair"]);
  });

  it("retires a flat thing after repeated misses, but only from where it could be detected", () => {
    const { look, labels } = mapping();
    const book = block([3.85, 3.8, 0.75], [4.15, 4.1, 0.77], "book");
    for (const _ of range(0, 3)) look([TABLE, book], [4, 2.8, 1.5]);
    for (const _ of range(0, 5)) look([TABLE], [4, 6.5, 1.5]);
    look([TABLE], [4, 2.8, 1.5]);
    expect(labels()).toContain("book");
    for (const _ of range(0, 2)) look([TABLE], [4, 2.8, 1.5]);
    expect(labels()).toEqual(["table"]);
  });
});

const FURNISHED = [
  TABLE,
  CUP,
  chairAt(3.6, 5),
  chairAt(4.3, 5),
  chairAt(7, 1),
  block([0.1, 2.5, 0], [0.9, 5, 0.8], "couch"),
  block([7.2, 3, 0], [7.9, 3.7, 1.8], "refrigerator"),
  block([3, 7.95, 1], [4.2, 8, 1.7], "tv"),
  block([1, 7, 0], [1.4, 7.4, 1.1], "plant"),
  block([6.5, 7, 0], [7, 7.3, 0.6], "suitcase"),
  block([3, 0.2, 0], [3.35, 0.5, 0.5], "backpack"),
];
const LAP = circle(12, 2).flatMap((fromM) =>
  [CENTRE, [2 * fromM[0] - 4, 2 * fromM[1] - 4, 0.9]].map((targetM) => ({
    fromM,
    targetM,
    ...viewOf([...ROOM, ...FURNISHED], fromM, targetM),
  })),
);

/** Errors of up to 4 cm and about a degree, box edges 8% out, a fifth missed, and a false box in every third view. */
function noisyLaps(count, seed) {
  const draws = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: 1500 * count });
  const random = () => draws.pop() / 1000;
  const jolted = (values, most) => values.map((each) => each + (2 * random() - 1) * most);
  const noisy = ({ fromM, targetM, viewpoint, detections }) => {
    const kept = detections
      .filter(() => random() > 0.2)
      .map(({ label, box }) => ({
        label,
        confidence: 0.7 + 0.3 * random(),
        box: jolted(box, 0.08 * Math.min(box[2] - box[0], box[3] - box[1])),
      }));
    const [left, top] = [0.8 * random(), 0.8 * random()];
    const label = ["cat", "vase", "chair", "book"][Math.floor(4 * random())];
    const phantom = { label, confidence: 0.5 + 0.3 * random(), box: [left, top, left + 0.15, top + 0.2] };
    return {
      viewpoint: { ...viewpoint, pose: lookingAt(jolted(fromM, 0.04), jolted(targetM, 0.04), "z") },
      detections: random() < 1 / 3 ? [...kept, phantom] : kept,
    };
  };
  return range(0, count).map(() => LAP.map(noisy));
}

/** As the store keeps rows: packed, and in an order of its own. */
function packedShelves(reads = []) {
  const shelves = shelvesInRam();
  return (name) => {
    const shelf = shelves(name);
    const read = (bytes) => reads.push(name) && unpack(bytes);
    return {
      get: (key) => shelf.get(key) && read(shelf.get(key)),
      set: (key, row) => shelf.set(key, Buffer.from(pack(row))),
      delete: (key) => shelf.delete(key),
      keys: () => [...shelf.keys()].reverse(),
      values: () => [...shelf.values()].reverse().map(read),
    };
  };
}

describe("over many views", () => {
  it("has each present object in exactly one snapshot, which saw it", () => {
    const views = noisyLaps(2, 1).flat();
    const bare = LAP.filter((_, at) => at % 3 === 0).map((each) => viewOf(ROOM, each.fromM, each.targetM));
    const walks = fc.array(fc.constantFrom(...views, ...bare), { minLength: 5, maxLength: 25 });
    const holds = (walk, maxObjects) => {
      const { map, add, present } = mapping(shelvesInRam(), maxObjects);
      for (const view of walk) add(view);
      const shown = map
        .snapshots()
        .flatMap(({ keyframeId, objectIds }) => objectIds.map((id) => [id, keyframeId]));
      expect(shown.map(([id]) => id).sort()).toEqual(
        present()
          .map(({ id }) => id)
          .sort(),
      );
      const seen = present().flatMap(({ id, sightings }) =>
        sightings.map(({ keyframeId }) => [id, keyframeId]),
      );
      expect(seen).toEqual(expect.arrayContaining(shown));
      expect(map.objects().length).toBeLessThanOrEqual(maxObjects);
    };
    fc.assert(fc.property(walks, fc.integer({ min: 3, max: 30 }), holds), { seed: 6, numRuns: 12 });
  });

  it("shows what stands together in one snapshot", () => {
    const { map, look } = mapping();
    look([TABLE, CUP], FRONT, CENTRE, (all) => all.slice(0, 1));
    look([TABLE, CUP]);
    look([TABLE, CUP], FRONT, CENTRE, (all) => all.slice(1));
    expect(map.snapshots()).toEqual([{ keyframeId: "k2", timeMs: 2000, objectIds: ["1", "2"] }]);
  });

  it("grows by at most a fifth in ten noisy laps", () => {
    const walks = [1, 2, 3].map((seed) => {
      const { map, add, present } = mapping();
      const counts = noisyLaps(10, seed).map((lap) => {
        for (const view of lap) add(view);
        return { objects: map.objects().length, snapshots: map.snapshots().length };
      });
      expect(counts[9].objects).toBeLessThanOrEqual(1.2 * counts[0].objects);
      const often = present().filter(({ sightingCount }) => sightingCount >= 5);
      expect(often.map(({ label }) => label).sort()).toEqual(FURNISHED.map(({ label }) => label).sort());
      return counts;
    });
    // One walk has about eight snapshots, and each false box of the moment adds one, so they are pooled.
    const snapshotsAfter = (lap) => sum(walks.map((counts) => counts[lap].snapshots));
    expect(snapshotsAfter(9)).toBeLessThanOrEqual(1.2 * snapshotsAfter(0));
  });

  it("gives the same from packed rows, reopened for each view, as from a Map", () => {
    const [inRam, packed] = [mapping(shelvesInRam(), 12), packedShelves()];
    for (const [at, view] of noisyLaps(2, 4).flat().entries()) {
      inRam.add(view);
      new ObjectMap(packed, "z", 12).add({ keyframeId: `k${at + 1}`, timeMs: (at + 1) * 1000, ...view });
    }
    const reopened = new ObjectMap(packed, "z");
    expect(reopened.objects().length).toBeGreaterThan(8);
    expect([reopened.objects(), reopened.snapshots()]).toEqual([inRam.map.objects(), inRam.map.snapshots()]);
  });
});

describe("bounds", () => {
  const view = viewOf([...ROOM, chairAt(4, 4)], FRONT, CENTRE);
  /** The same sight in another room, 20 m further on for each. */
  const inRoom = (room, { viewpoint, detections }) => ({
    viewpoint: { ...viewpoint, pose: { ...viewpoint.pose, positionM: [4 + 20 * room, 2, 1.4] } },
    detections,
  });

  it("forgets the doubtful first, then the gone, then the longest unseen", () => {
    const { map, add } = mapping(shelvesInRam(), 3);
    add(inRoom(1, view));
    add(inRoom(2, view));
    add(inRoom(2, viewOf(ROOM, FRONT, CENTRE)));
    add(inRoom(3, { ...view, detections: changed({ confidence: 0.6 })(view.detections) }));
    const kept = [4, 5, 6].map((room) => {
      add(inRoom(room, view));
      return map
        .objects()
        .map(({ id }) => id)
        .join();
    });
    expect(kept).toEqual(["1,2,4", "1,4,5", "4,5,6"]);
  });

  it("reads only the rows near a view", () => {
    const reads = [];
    const { add } = mapping(packedShelves(reads));
    for (const room of range(0, 50)) add(inRoom(room, view));
    reads.length = 0;
    add(inRoom(7, view));
    expect(reads.filter((name) => name === "objects.rows")).toHaveLength(1);
    expect(reads.length).toBeLessThan(6);
  });
});
