/** Ways across the free cells of a plan. */
import {
  BLOCKED,
  cellAt,
  cellBeside,
  cellsAlong,
  cellsAround,
  centreOf,
  type FloorPlan,
  FREE,
  isOnStorey,
  lineIsClear,
  stateOf,
} from "./floor-plan.ts";
import { along, floorDistanceM, minus, offFloor, onFloor, plus, times, type Vec3 } from "./geometry.ts";

// biome-ignore format: a table
const STEPS: readonly (readonly [columns: number, rows: number])[] = [
  [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1],
];
/** A camera may lean this far over an obstacle. */
const LEAN_M: number = 0.6;
const APPROACH_M: number = 0.75;
/** A thing in the middle of a table, or beyond what is mapped, is approached as nearly as this allows. */
const FURTHEST_APPROACH_M: number = 3;
const ELBOW_ROOM_M: number = 0.25;
/** What each fault of a place to stand is worth, in metres from the ideal distance. */
const PENALTY_M = { farSide: 0.75, cramped: 0.5, hidden: 1 } as const;

/** The first of the cheapest. */
export function cheapest(cells: readonly number[], costOf: (cell: number) => number): number | undefined {
  const costs = cells.map(costOf);
  return cells[costs.indexOf(costs.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY))];
}

/** For each cell, the length of the shortest free path to it, or infinity. No path cuts a corner. */
export function distancesM(plan: FloorPlan, fromM: Vec3): Float64Array {
  const lengthsM = new Float64Array(plan.cells.length).fill(Number.POSITIVE_INFINITY);
  const awayM = (cell: number): number => floorDistanceM(centreOf(plan, cell), fromM, plan.up);
  const isFree = (cell: number): boolean => stateOf(plan, cell) === FREE;
  const start = cheapest(cellsAround(plan, fromM, LEAN_M).filter(isFree), awayM);
  if (start === undefined || !isOnStorey(plan, fromM)) return lengthsM;
  lengthsM[start] = start === cellAt(plan, fromM) ? 0 : awayM(start);
  // Dijkstra's search with buckets one step wide (Dial, 1969), so that it needs no heap.
  const buckets: number[][] = [[start]];
  const settled = new Uint8Array(plan.cells.length);
  for (const bucket of buckets) {
    for (const cell of bucket ?? []) {
      if (settled[cell]) continue;
      settled[cell] = 1;
      for (const [columns, rows] of STEPS) {
        const next = cellBeside(plan, cell, columns, rows);
        if (!isFree(next) || !isFree(cell + columns) || !isFree(next - columns)) continue;
        const lengthM = (lengthsM[cell] as number) + (columns && rows ? Math.SQRT2 : 1) * plan.cellM;
        if (lengthM >= (lengthsM[next] as number)) continue;
        lengthsM[next] = lengthM;
        const index = Math.floor(lengthM / plan.cellM + 1e-6);
        buckets[index] ??= [];
        buckets[index].push(next);
      }
    }
  }
  return lengthsM;
}

/** Searches once, and then gives the length of the shortest free path to any place, or undefined if there is none. */
export function travelM(plan: FloorPlan, fromM: Vec3): (toM: Vec3) => number | undefined {
  const lengthsM = distancesM(plan, fromM);
  return (toM) => {
    const lengthM = lengthsM[cellAt(plan, toM)];
    return Number.isFinite(lengthM) && isOnStorey(plan, toM) ? lengthM : undefined;
  };
}

export function hasElbowRoom(plan: FloorPlan, pointM: Vec3): boolean {
  return cellsAround(plan, pointM, ELBOW_ROOM_M).every((cell) => plan.cells[cell] !== BLOCKED);
}

/** The direction from one point to another along the floor, of length 1, or 0 if one is above the other. */
export function bearingOf({ up }: FloorPlan, fromM: Vec3, toM: Vec3): Vec3 {
  return times(offFloor(onFloor(minus(toM, fromM), up), 0, up), 1 / (floorDistanceM(fromM, toM, up) || 1));
}

/**
 * Where to stand to see a thing: a place that can be reached from the latest pose. A thing rests on an obstacle or
 * is one, so the plan cannot tell a table from a wall. The line along which it was seen is known to be open.
 */
export function approachOf(plan: FloorPlan, targetM: Vec3, seenFromM: Vec3): Vec3 | undefined {
  if (!plan.latest || !isOnStorey(plan, seenFromM)) return undefined;
  const lengthsM = distancesM(plan, plan.latest.positionM);
  const seenSide = bearingOf(plan, targetM, seenFromM);
  const sightLine = cellsAlong(plan, targetM, plus(targetM, times(seenSide, FURTHEST_APPROACH_M)));
  const awayM = (cell: number): number => floorDistanceM(centreOf(plan, cell), targetM, plan.up);
  const inFront = cheapest(
    sightLine.filter((cell) => plan.cells[cell] === FREE),
    (cell) => Math.abs(awayM(cell) - APPROACH_M),
  );
  const best = cheapest(
    cellsAround(plan, targetM, FURTHEST_APPROACH_M).filter((cell) => Number.isFinite(lengthsM[cell])),
    (cell) => {
      const placeM = centreOf(plan, cell);
      const isHidden = inFront !== undefined && !lineIsClear(plan, placeM, centreOf(plan, inFront));
      return (
        Math.abs(awayM(cell) - APPROACH_M) +
        (PENALTY_M.farSide * (1 - along(bearingOf(plan, targetM, placeM), seenSide))) / 2 +
        (hasElbowRoom(plan, placeM) ? 0 : PENALTY_M.cramped) +
        (isHidden ? PENALTY_M.hidden : 0)
      );
    },
  );
  return best === undefined ? undefined : centreOf(plan, best);
}
