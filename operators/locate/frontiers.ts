/** The edges between free and unknown floor that are worth a look. */
import { mean, range } from "../maths.ts";
import {
  BLOCKED,
  cellAt,
  cellBeside,
  centreOf,
  type FloorPlan,
  FREE,
  lineIsClear,
  stateAt,
  stateOf,
  UNKNOWN,
} from "./floor-plan.ts";
import { floorDistanceM, offFloor, plus, times, type Vec3 } from "./geometry.ts";
import { cheapest, distancesM, hasElbowRoom } from "./routes.ts";

export interface Frontier {
  /** A free place on the floor that can be reached from the latest pose. */
  positionM: Vec3;
  /** The unknown place to look at, on the floor just past the edge. */
  towardM: Vec3;
  widthM: number;
  /** Of the 3 m past the edge. What lies behind an obstacle does not count. */
  unexploredShare: number;
}

export const MAX_FRONTIERS: number = 24;
export const PAST_EDGE_M: number = 0.3;
export const OUTLOOK_M: number = 3;
const STAND_BACK_M: number = 1.5;
const NARROWEST_M: number = 0.5;
/** A longer edge does not fit in one view, and is cut. */
const WIDEST_M: number = 3;
/** A shallower pocket of unknown floor is a sliver, or the shadow of a chair. */
const SHALLOWEST_M: number = 0.8;
const BEARINGS: number = 16;
/** The cells of an edge that are tried, by their rank in distance from its middle. */
const TRIED_SHARES: readonly number[] = [0, 0.2, 0.4, 0.6];

// biome-ignore format: a table
const SIDES: readonly (readonly [columns: number, rows: number])[] = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/** A point for each cell's length along a line, not counting its start. */
export function pointsAlong(plan: FloorPlan, fromM: Vec3, bearing: Vec3, lengthM: number): Vec3[] {
  return range(1, Math.round(lengthM / plan.cellM) + 1).map((step) =>
    plus(fromM, times(bearing, step * plan.cellM)),
  );
}

/** Free cells that can be reached and are beside unknown ones, in groups that touch. */
function edgesOf(plan: FloorPlan, lengthsM: Float64Array): number[][] {
  const pending = new Set<number>();
  const bordersUnknown = (cell: number): boolean =>
    SIDES.some(([columns, rows]) => stateOf(plan, cellBeside(plan, cell, columns, rows)) === UNKNOWN);
  lengthsM.forEach((lengthM, cell) => {
    if (Number.isFinite(lengthM) && bordersUnknown(cell)) pending.add(cell);
  });
  const edges: number[][] = [];
  for (const first of pending) {
    const edge = [first];
    pending.delete(first);
    for (const cell of edge) {
      for (let around = 0; around < 9; around++) {
        const next = cellBeside(plan, cell, (around % 3) - 1, Math.floor(around / 3) - 1);
        if (pending.delete(next)) edge.push(next);
      }
    }
    edges.push(edge);
  }
  return edges;
}

interface Piece {
  cells: number[];
  widthM: number;
}

/** Halves an edge across its longer side until each piece is narrow enough. */
function piecesOf(plan: FloorPlan, cells: number[]): Piece[] {
  const spanOf = (placeOf: (cell: number) => number): { length: number; isEarly(cell: number): boolean } => {
    const places = [...new Set(cells.map(placeOf))];
    const [first, last] = [Math.min(...places), Math.max(...places)];
    return { length: last - first, isEarly: (cell) => placeOf(cell) < (first + last) / 2 };
  };
  const [across, down] = [
    spanOf((cell) => cell % plan.columns),
    spanOf((cell) => Math.floor(cell / plan.columns)),
  ];
  const widthM = (Math.hypot(across.length, down.length) + 1) * plan.cellM;
  if (widthM <= WIDEST_M) return [{ cells, widthM }];
  const { isEarly } = across.length >= down.length ? across : down;
  return [cells.filter(isEarly), cells.filter((cell) => !isEarly(cell))].flatMap((half) =>
    piecesOf(plan, half),
  );
}

/** The way in which the most unknown floor lies, counting the bearings beside it so as not to graze the edge. */
function outlookFrom(plan: FloorPlan, edgeM: Vec3): { bearing: Vec3; unexploredShare: number } | undefined {
  const outlooks = range(0, BEARINGS).map((index) => {
    const angle = (2 * Math.PI * index) / BEARINGS;
    const bearing = offFloor([Math.cos(angle), Math.sin(angle)], 0, plan.up);
    const states = pointsAlong(plan, edgeM, bearing, OUTLOOK_M).map((pointM) => stateAt(plan, pointM));
    const visible = states.includes(BLOCKED) ? states.slice(0, states.indexOf(BLOCKED)) : states;
    const near = visible.slice(
      Math.round(PAST_EDGE_M / plan.cellM) - 1,
      Math.round(SHALLOWEST_M / plan.cellM),
    );
    const isDeep = visible.length * plan.cellM >= SHALLOWEST_M && !near.includes(FREE);
    const unexploredShare = isDeep ? visible.filter((state) => state === UNKNOWN).length / states.length : 0;
    return { bearing, unexploredShare };
  });
  const shareAt = (index: number): number => outlooks.at(index % BEARINGS)?.unexploredShare ?? 0;
  const best = cheapest(
    range(0, BEARINGS).filter((index) => shareAt(index) > 0 && shareAt(index - 1) + shareAt(index + 1) > 0),
    (index) => -mean(range(-4, 5).map((turn) => shareAt(index + turn) * (5 - Math.abs(turn)))),
  );
  return best === undefined ? undefined : outlooks[best];
}

/** From the middle of a piece, or as near to it as gives a clear view. */
function frontierOf(plan: FloorPlan, { cells, widthM }: Piece, lengthsM: Float64Array): Frontier | undefined {
  const placesM = cells.map((cell) => centreOf(plan, cell));
  const middleM = times(placesM.reduce(plus), 1 / cells.length);
  placesM.sort((a, b) => floorDistanceM(a, middleM, plan.up) - floorDistanceM(b, middleM, plan.up));
  for (const share of TRIED_SHARES) {
    const frontier = frontierAt(plan, placesM[Math.floor(share * cells.length)] as Vec3, widthM, lengthsM);
    if (frontier) return frontier;
  }
  return undefined;
}

function frontierAt(
  plan: FloorPlan,
  edgeM: Vec3,
  widthM: number,
  lengthsM: Float64Array,
): Frontier | undefined {
  const outlook = outlookFrom(plan, edgeM);
  if (!outlook) return undefined;
  const towardM = plus(edgeM, times(outlook.bearing, PAST_EDGE_M));
  const behindM = [edgeM, ...pointsAlong(plan, edgeM, times(outlook.bearing, -1), STAND_BACK_M)];
  const positionM = behindM.findLast(
    (placeM) =>
      Number.isFinite(lengthsM[cellAt(plan, placeM)]) &&
      hasElbowRoom(plan, placeM) &&
      lineIsClear(plan, placeM, towardM),
  );
  return positionM && { positionM, towardM, widthM, unexploredShare: outlook.unexploredShare };
}

/** Those that open on the most unknown floor come first. Without depth there are none: any edge may be a wall. */
export function frontiersOf(plan: FloorPlan): Frontier[] {
  if (!plan.latest || !plan.hasDepth) return [];
  const lengthsM = distancesM(plan, plan.latest.positionM);
  return edgesOf(plan, lengthsM)
    .flatMap((edge) => piecesOf(plan, edge))
    .filter(({ widthM }) => widthM >= NARROWEST_M)
    .flatMap((piece) => frontierOf(plan, piece, lengthsM) ?? [])
    .sort((a, b) => b.widthM * b.unexploredShare - a.widthM * a.unexploredShare)
    .slice(0, MAX_FRONTIERS);
}
