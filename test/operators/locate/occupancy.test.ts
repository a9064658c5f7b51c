import { pack, unpack } from "msgpackr";
import { describe, expect, it } from "vitest";
import { BLOCKED, FREE, stateAt, UNKNOWN } from "../../../operators/locate/floor-plan.ts";
import { frontiersOf } from "../../../operators/locate/frontiers.ts";
import { distanceM, floorDistanceM, lookingAt, plus, product } from "../../../operators/locate/geometry.ts";
import { MAX_PATH_POSES, Occupancy, WINDOW_M } from "../../../operators/locate/occupancy.ts";
import { approachOf, travelM } from "../../../operators/locate/routes.ts";
import { rankFrontiers, valueField } from "../../../operators/locate/semantic-values.ts";
import { shelvesInRam } from "../../../operators/locate/shelf.ts";
import { range } from "../../../operators/maths.ts";
import { block, viewOf, walls } from "../../support/room.ts";

const look = (blocks, fromM, targetM) => viewOf(blocks, fromM, targetM, 48, 32).viewpoint;
const turnRound = (blocks, x, y, eyeM = 1.4) =>
  range(0, 8).map((step) => {
    const angle = (step * Math.PI) / 4;
    return look(blocks, [x, y, eyeM], [x + 2 * Math.cos(angle), y + 2 * Math.sin(angle), 0.4]);
  });
const moved = (views, byM) =>
  views.map((view) => ({ ...view, pose: { ...view.pose, positionM: plus(view.pose.positionM, byM) } }));
const standing = (x, y) => ({ frame: "map", up: "z", pose: lookingAt([x, y, 1.4], [x + 1, y, 1.4], "z") });

function mapped(views, occupancy = new Occupancy(shelvesInRam(), views[0].up)) {
  for (const [timeMs, view] of views.entries()) occupancy.add(view, timeMs);
  return occupancy;
}
const planOf = (views) => mapped(views).plan();

// Surfaces lie in the middle of cells, so that rounding cannot decide which cell has them.
const ROOM = walls(4.05, 4.05);
const CRATE = block([2.95, 2.65, 0], [3.45, 3.15, 0.6]);
const EMPTY_VIEWS = turnRound(ROOM, 1.52, 2.03);
const CRATE_VIEWS = turnRound([...ROOM, CRATE], 1.52, 2.03);
const doorwayAt = (x) => [block([x, 0, 0], [x + 0.1, 1.55, 3]), block([x, 2.55, 0], [x + 0.1, 4.05, 3])];

describe("the floor plan", () => {
  it("has blocked walls, a free floor, and nothing beyond", () => {
    const plan = planOf(EMPTY_VIEWS);
    expect(plan.floorM).toBeCloseTo(0, 1);
    for (const metres of [0.55, 1.25, 2.05, 2.85, 3.55]) {
      expect(stateAt(plan, [4.05, metres, 0])).toBe(BLOCKED);
      expect(stateAt(plan, [metres, 4.05, 0])).toBe(BLOCKED);
      expect(stateAt(plan, [metres, metres, 0])).toBe(FREE);
      expect(stateAt(plan, [4.55, metres, 0])).toBe(UNKNOWN);
    }
    expect(frontiersOf(plan)).toEqual([]);
  });

  it("finds the floor from a low robot, and does not take a large desk for it", () => {
    expect(planOf(turnRound(ROOM, 2, 2, 0.3)).floorM).toBeCloseTo(0, 1);
    const desk = block([1.5, 0, 0.7], [4.05, 3, 0.74]);
    // Hardly any floor shows, so it is guessed from the foot of the walls, to within a cell.
    expect(Math.abs(planOf(turnRound([...ROOM, desk], 1, 2)).floorM)).toBeLessThanOrEqual(0.1);
  });

  it("clears a block that has been taken away, and shows it when it is put back", () => {
    const occupancy = mapped([...CRATE_VIEWS, ...CRATE_VIEWS]);
    expect(stateAt(occupancy.plan(), [2.95, 2.85, 0])).toBe(BLOCKED);
    const again = look(ROOM, [1.52, 2.03, 1.4], [3.2, 2.9, 0.3]);
    const plan = mapped([again, again, again], occupancy).plan();
    for (const x of [2.95, 3.15, 3.35]) expect(stateAt(plan, [x, 2.85, 0])).toBe(FREE);
    expect(stateAt(mapped([...CRATE_VIEWS, ...CRATE_VIEWS], occupancy).plan(), [2.95, 2.85, 0])).toBe(
      BLOCKED,
    );
  });

  it("ignores a stray reading, but not a thin pole", () => {
    const pole = block([2.03, 2.43, 0], [2.06, 2.46, 2]);
    const { viewpoint } = viewOf([...ROOM, pole], [0.5, 2.05, 1.4], [3, 2.05, 0.4]);
    viewpoint.depth.millimetres[32 * 96 + 48] = 1650;
    const plan = planOf([viewpoint]);
    expect(stateAt(plan, [2.05, 2.05, 0])).toBe(FREE);
    expect(stateAt(plan, [2.05, 2.45, 0])).toBe(BLOCKED);
  });

  it("is the same, and not mirrored, with y up", () => {
    const zToY = [-Math.SQRT1_2, 0, 0, Math.SQRT1_2];
    const turned = CRATE_VIEWS.map(
      ({
        pose: {
          positionM: [x, y, z],
          orientation,
        },
        ...rest
      }) => ({
        ...rest,
        up: "y",
        pose: { positionM: [x, z, -y], orientation: product(zToY, orientation) },
      }),
    );
    const [plan, { cells, columns, originM }] = [planOf(turned), planOf(CRATE_VIEWS)];
    expect([plan.columns, plan.originM, plan.cells.join("")]).toEqual([columns, originM, cells.join("")]);
    expect(stateAt(plan, [2.95, 0, -2.85])).toBe(BLOCKED);
  });

  it("shows only the storey of the latest pose", () => {
    const occupancy = mapped([...CRATE_VIEWS, ...moved(EMPTY_VIEWS, [0, 0, 3.2])]);
    const upstairs = occupancy.plan();
    expect(upstairs.floorM).toBeCloseTo(3.2, 1);
    expect(upstairs.pathM).toHaveLength(EMPTY_VIEWS.length);
    expect(stateAt(upstairs, [2.95, 2.85, 3.2])).toBe(FREE);
    expect(approachOf(upstairs, [3.2, 2.9, 0.3], [1.5, 2, 1.4])).toBeUndefined();
    const downstairs = mapped([standing(1, 1)], occupancy).plan();
    expect(downstairs.floorM).toBeCloseTo(0, 1);
    expect(stateAt(downstairs, [2.95, 2.85, 0])).toBe(BLOCKED);
  });

  it("knows only the path without depth, and does not join a jump", () => {
    const plan = planOf([standing(9, 0), standing(0, 0), standing(1, 0), standing(2, 0)]);
    expect(plan.hasDepth).toBe(false);
    expect(plan.cells).not.toContain(BLOCKED);
    expect([0.5, 5, 9].map((x) => stateAt(plan, [x, 0, 0]))).toEqual([FREE, UNKNOWN, FREE]);
    expect(travelM(plan, [2, 0, 1.4])([0, 0, 1.4])).toBeCloseTo(2, 0);
    expect(frontiersOf(plan)).toEqual([]);
  });

  it("is empty until there is a pose that is somewhere", () => {
    const plan = planOf([standing(Number.NaN, 0), standing(1e12, 0)]);
    expect([plan.cells.length, plan.pathM, plan.latest]).toEqual([0, [], undefined]);
    expect(frontiersOf(plan)).toEqual([]);
    expect(approachOf(plan, [1, 1, 0], [0, 0, 1])).toBeUndefined();
    expect(travelM(plan, [0, 0, 0])([0, 0, 0])).toBeUndefined();
  });

  it("is the same from shelves that pack their rows and list them backwards", () => {
    const inRam = shelvesInRam();
    const packing = (name) => ({
      get: (key) => inRam(name).get(key) && unpack(inRam(name).get(key)),
      set: (key, row) => inRam(name).set(key, Buffer.from(pack(row))),
      delete: (key) => inRam(name).delete(key),
      keys: () => [...inRam(name).keys()].reverse(),
    });
    const views = [...CRATE_VIEWS, ...moved(EMPTY_VIEWS, [-5, 0, 0])];
    for (const [timeMs, view] of views.entries()) new Occupancy(packing, "z", 40).add(view, timeMs);
    const expected = mapped(views, new Occupancy(shelvesInRam(), "z", 40)).plan();
    // As JSON, since MessagePack does not keep the sign of a zero.
    expect(JSON.stringify(new Occupancy(packing, "z", 40).plan())).toBe(JSON.stringify(expected));
  });
});

describe("the bounds of the occupancy memory", () => {
  const UTM_M = [500_000, 5_400_000, 320];

  it("maps a room at UTM coordinates, and keeps one far away off its plan", () => {
    const plan = planOf([...EMPTY_VIEWS, ...moved(CRATE_VIEWS, UTM_M)]);
    expect(Math.max(plan.columns, plan.rows) * plan.cellM).toBeLessThan(10);
    expect(plan.floorM).toBeCloseTo(320, 1);
    expect(stateAt(plan, plus(UTM_M, [2.95, 2.85, 0]))).toBe(BLOCKED);
    expect(stateAt(plan, plus(UTM_M, [2.05, 1.05, 0]))).toBe(FREE);
  });

  it("forgets the tiles seen longest ago", () => {
    const shelves = shelvesInRam();
    const views = range(0, 12).flatMap((step) => moved([EMPTY_VIEWS[0]], [16 * step, 0, 0]));
    const occupancy = mapped(views, new Occupancy(shelves, "z", 32));
    expect(shelves("occupancy.tiles").size).toBeLessThanOrEqual(32);
    expect(shelves("occupancy.seen").size).toBe(shelves("occupancy.tiles").size);
    expect(stateAt(occupancy.plan(), [16 * 11 + 4.05, 2.05, 0])).toBe(BLOCKED);
    expect(mapped([standing(1.5, 2)], occupancy).plan().hasDepth).toBe(false);
  });

  it("keeps the latest poses, and plans a window round the last", () => {
    const paces = range(0, MAX_PATH_POSES + 64).map((step) => standing(step / 1000, 0));
    expect(planOf(paces).pathM).toEqual(paces.slice(64).map(({ pose }) => pose.positionM));
    const plan = planOf(range(0, 200).map((x) => standing(x, 0)));
    expect(plan.pathM).toHaveLength(WINDOW_M + 1);
    expect(plan.columns * plan.cellM).toBeLessThan(WINDOW_M + 4);
  });
});

describe("frontiers", () => {
  it("has one at a doorway until the room beyond has been seen", () => {
    const rooms = [...walls(8.05, 4.05), ...doorwayAt(4.05)];
    const occupancy = mapped(turnRound(rooms, 2.52, 0.53));
    const frontiers = frontiersOf(occupancy.plan());
    expect(frontiers.length).toBeGreaterThan(0);
    for (const { positionM, towardM } of frontiers) {
      expect(towardM[0]).toBeGreaterThan(4);
      expect(stateAt(occupancy.plan(), positionM)).toBe(FREE);
      expect(stateAt(occupancy.plan(), towardM)).toBe(UNKNOWN);
    }
    expect(frontiersOf(mapped(turnRound(rooms, 4.62, 2.03), occupancy).plan())).toEqual([]);
  });

  it("ranks first the end of a corridor that looks related", () => {
    const plan = planOf(turnRound(walls(30, 2.05), 15.02, 1.03));
    const bestX = (x) => {
      const valueAt = valueField([{ pointM: [x, 1, 1], value: 0.9 }], "z");
      return rankFrontiers(plan, frontiersOf(plan), [15, 1, 1.4], valueAt)[0].towardM[0];
    };
    expect(bestX(10)).toBeLessThan(12);
    expect(bestX(20)).toBeGreaterThan(18);
  });

  it("averages values that overlap, and lets them fade", () => {
    const valueAt = valueField(
      [1, 0.5, Number.NaN].map((value) => ({ pointM: [0, 0, 0], value })),
      "z",
    );
    expect(valueAt([0, 0, 0])).toBeCloseTo(
      0.75 * valueField([{ pointM: [0, 0, 0], value: 1 }], "z")([0, 0, 0]),
    );
    expect(valueAt([1, 0, 0])).toBeLessThan(valueAt([0, 0, 0]));
    expect(valueAt([3, 0, 0])).toBe(0);
  });
});

describe("routes", () => {
  it("approaches a thing at a free place on the side from which it was seen", () => {
    const [plan, targetM, fromM] = [planOf(CRATE_VIEWS), [3.2, 2.9, 0.3], [1.52, 2.03, 1.4]];
    const placeM = approachOf(plan, targetM, fromM);
    expect(stateAt(plan, placeM)).toBe(FREE);
    expect(floorDistanceM(placeM, targetM, "z")).toBeCloseTo(0.75, 0);
    expect(travelM(plan, fromM)(placeM)).toBeLessThan(distanceM(fromM, targetM) - 0.5);
    expect(approachOf(plan, [30, 2, 0], fromM)).toBeUndefined();
  });

  it("goes through the doorway, and not through the wall", () => {
    const rooms = [...walls(8.05, 4.05), ...doorwayAt(4.05)];
    const plan = planOf([...turnRound(rooms, 5.52, 2.03), ...turnRound(rooms, 2.52, 2.03)]);
    const lengthTo = travelM(plan, [3.55, 0.55, 0]);
    expect(lengthTo([4.65, 0.55, 0])).toBeGreaterThan(2.2);
    expect(lengthTo([4.65, 0.55, 0])).toBeLessThan(3.2);
    expect(lengthTo([4.05, 0.55, 0])).toBeUndefined();
    expect(approachOf(plan, [4.2, 0.5, 1], [5.52, 2.03, 1.4])[0]).toBeGreaterThan(4.2);
  });
});
