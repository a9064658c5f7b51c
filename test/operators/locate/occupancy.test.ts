import { pack, unpack } from "msgpackr";
import { describe, expect, it } from "vitest";
import { BLOCKED, FREE, lineIsClear, stateAt, UNKNOWN } from "../../../operators/locate/floor-plan.ts";
import { frontiersOf } from "../../../operators/locate/frontiers.ts";
import { floorDistanceM, lookingAt, plus, product, rotate } from "../../../operators/locate/geometry.ts";
import { MAX_PATH_POSES, Occupancy } from "../../../operators/locate/occupancy.ts";
import { approachOf, travelM } from "../../../operators/locate/routes.ts";
import { rankFrontiers, valueField } from "../../../operators/locate/semantic-values.ts";
import { shelvesInRam } from "../../../operators/locate/shelf.ts";
import { range } from "../../../operators/maths.ts";
import { block, viewOf, walls } from "../../support/room.ts";

function turn(blocks, fromM, drop = 0.45) {
  return range(0, 8).map((step) => {
    const angle = (step * Math.PI) / 4;
    return viewOf(blocks, fromM, plus(fromM, [Math.cos(angle), Math.sin(angle), -drop]), 64, 42).viewpoint;
  });
}

function remember(views, up = "z", shelves = shelvesInRam()) {
  for (const [index, view] of views.entries()) new Occupancy(shelves, up).add(view, index);
  return new Occupancy(shelves, up);
}

function moved(views, byM, turned = [0, 0, 0, 1]) {
  return views.map(({ pose, ...view }) => ({
    ...view,
    pose: {
      positionM: plus(rotate(turned, pose.positionM), byM),
      orientation: product(turned, pose.orientation),
    },
  }));
}

const poseOnly = (atM) => ({ frame: "map", up: "z", pose: lookingAt(atM, plus(atM, [1, 0, 0]), "z") });
const crate = block([3.02, 1.72, 0], [3.48, 2.28, 0.52]);
const room = walls(4.95, 3.95);
const views = turn([...room, crate], [1.5, 2, 1.5]);
const plan = remember(views).plan();

describe("occupancy", () => {
  it("finds the floor, the walls and an obstacle", () => {
    expect(plan.floorM).toBeCloseTo(0, 1);
    const places = [
      [2.5, 1, 0],
      [1.5, 2, 0],
      [4.97, 1, 0],
      [2, 3.97, 0],
      [3.25, 2, 0],
      [6, 2, 0],
    ];
    expect(places.map((at) => stateAt(plan, at))).toEqual([FREE, FREE, BLOCKED, BLOCKED, BLOCKED, UNKNOWN]);
  });

  it("finds the floor from a low robot, and does not take a large desk for it", () => {
    expect(remember(turn(room, [2, 2, 0.3], 0)).plan().floorM).toBeCloseTo(0, 1);
    const desk = block([1.5, 0, 0.7], [4.95, 3, 0.74]);
    // Hardly any floor shows, so it is guessed from the foot of the walls, to within a cell.
    expect(Math.abs(remember(turn([...room, desk], [1, 2, 1.5])).plan().floorM)).toBeLessThanOrEqual(0.1);
  });

  it("clears a removed block, and shows it again when it is put back", () => {
    const look = (blocks, count) => Array(count).fill(viewOf(blocks, [1, 2, 1.5], [3.2, 2, 0.3]).viewpoint);
    const stateAfter = (all) => stateAt(remember(all).plan(), [3.05, 2, 0]);
    const removed = [...look([...room, crate], 8), ...look(room, 3)];
    expect(stateAfter(removed)).toBe(FREE);
    expect(stateAfter([...removed, ...look(room, 8), ...look([...room, crate], 2)])).toBe(BLOCKED);
  });

  it("ignores a stray depth pixel", () => {
    const { viewpoint } = viewOf(room, [1, 2, 1.5], [3.2, 2, 0.3]);
    const clean = remember([viewpoint]).plan();
    viewpoint.depth.millimetres[32 * 96 + 48] = 1200;
    expect(remember([viewpoint]).plan().cells.join()).toBe(clean.cells.join());
  });

  it("gives the same map, unmirrored, with y up", () => {
    const nudged = moved(views, [0.013, 0.017, 0.011]);
    const yUp = remember(moved(nudged, [0, 0, 0], [-Math.SQRT1_2, 0, 0, Math.SQRT1_2]), "y").plan();
    expect(yUp.cells.join()).toBe(remember(nudged).plan().cells.join());
    expect(stateAt(yUp, [3.25, 0, -2])).toBe(BLOCKED);
  });

  it("gives the same map from rows that went through MessagePack", () => {
    const inRam = shelvesInRam();
    const packed = (name) => {
      const rows = inRam(name);
      return {
        get: (key) => rows.get(key) && unpack(rows.get(key)),
        set: (key, row) => rows.set(key, Buffer.from(pack(row))),
        delete: (key) => rows.delete(key),
        keys: () => rows.keys(),
      };
    };
    expect(JSON.stringify(remember(views, "z", packed).plan())).toBe(JSON.stringify(plan));
  });

  it("shows the storey of the latest pose", () => {
    const upstairs = remember([...views, ...moved(turn(room, [1.5, 2, 1.5]), [0, 0, 3])]).plan();
    expect(upstairs.floorM).toBeCloseTo(3, 1);
    expect(upstairs.pathM).toHaveLength(8);
    expect(stateAt(upstairs, [3.25, 2, 3])).toBe(FREE);
    expect(approachOf(upstairs, [3.25, 2, 0.5], [1.5, 2, 1.5])).toBeUndefined();
  });

  it("knows only the path without depth, and leaves out a pose that is nowhere", () => {
    const walked = remember([0, 1, Number.NaN, 2, 1e300, 8].map((x) => poseOnly([x, 0, 1.5]))).plan();
    expect(walked.hasDepth).toBe(false);
    expect(walked.pathM).toHaveLength(4);
    expect([1.5, 5].map((x) => stateAt(walked, [x, 0, 0]))).toEqual([FREE, UNKNOWN]);
    expect(frontiersOf(walked)).toEqual([]);
  });

  it("bounds its tiles, its path and its plan", () => {
    const shelves = shelvesInRam();
    const memory = new Occupancy(shelves, "z", 60);
    for (const km of range(0, 12)) memory.add(moved(views, [500_000 + km * 1000, 4_000_000, 0])[0], km);
    expect(memory.count()).toBeLessThanOrEqual(60);
    expect([...shelves("occupancy.tiles").keys()]).toHaveLength(memory.count());
    expect(memory.plan().cells.length).toBeLessThan(100 * 100);
    const hasDepthAt = (x) => remember([poseOnly([x, 4_000_002, 1.5])], "z", shelves).plan().hasDepth;
    expect([500_001, 510_001].map(hasDepthAt)).toEqual([false, true]);
    const { pathM } = remember(range(0, MAX_PATH_POSES + 64).map((mm) => poseOnly([mm / 1000, 0, 1]))).plan();
    expect(pathM).toHaveLength(MAX_PATH_POSES);
    expect(pathM[0][0]).toBe(0.064);
  });
});

describe("routes", () => {
  it("go round obstacles, and not through walls", () => {
    const lengthTo = travelM(plan, [2.55, 2.05, 0]);
    expect(lengthTo([1.55, 2.05, 0])).toBeCloseTo(1);
    expect(lengthTo([4.55, 2.05, 0])).toBeGreaterThan(2.15);
    expect(lengthTo([5.5, 2, 0])).toBeUndefined();
    expect([1, 2].map((y) => lineIsClear(plan, [2.5, y, 0], [4.5, y, 0]))).toEqual([true, false]);
  });

  it("approach a thing from the side it was seen from", () => {
    const targetM = [3.25, 2, 0.5];
    const placeM = approachOf(plan, targetM, [3.25, 0.3, 1.5]);
    expect(floorDistanceM(placeM, [3.25, 1.25, 0], "z")).toBeLessThan(0.2);
    expect(approachOf(plan, [30, 2, 0], [1.5, 2, 1.5])).toBeUndefined();
  });
});

describe("frontiers", () => {
  it("include a doorway until it is looked through", () => {
    const twoRooms = [
      ...walls(7.95, 3.95),
      block([3.92, 0, 0], [4.08, 1.5, 3]),
      block([3.92, 2.5, 0], [4.08, 4, 3]),
    ];
    const before = turn(twoRooms, [2, 2, 1.5]);
    const frontiers = frontiersOf(remember(before).plan());
    expect(frontiers.length).toBeGreaterThan(0);
    for (const { towardM } of frontiers) expect(towardM[0]).toBeGreaterThan(4);
    const after = [
      ...before,
      poseOnly([3.2, 2, 1.5]),
      poseOnly([4.5, 2, 1.5]),
      ...turn(twoRooms, [5.8, 2, 1.5]),
    ];
    expect(frontiersOf(remember(after).plan())).toEqual([]);
  });

  it("are ranked by the values near them", () => {
    const corridor = remember(turn(walls(30, 1.95), [15, 1, 1.5])).plan();
    const frontiers = frontiersOf(corridor);
    for (const x of [10, 20]) {
      const valueAt = valueField([{ pointM: [x, 1, 0], value: 1 }], "z");
      const [best] = rankFrontiers(corridor, frontiers, [15, 1, 0], valueAt);
      expect(Math.abs(best.towardM[0] - x)).toBeLessThan(1.5);
      expect(stateAt(corridor, best.positionM)).toBe(FREE);
    }
  });

  it("have values that are averaged and fade with distance", () => {
    const valueAt = valueField(
      [0.2, 1].map((value) => ({ pointM: [0, 0, 0], value })),
      "z",
    );
    expect(valueAt([0, 0, 2])).toBeCloseTo(0.6 * (1 - Math.exp(-2)), 1);
    expect(valueAt([1, 0, 0])).toBeLessThan(0.3);
    expect(valueAt([3, 0, 0])).toBe(0);
  });
});
