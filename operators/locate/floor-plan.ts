/** One storey seen from above, as plain data, and the way between its cells and the world. */
import {
  type FloorPoint,
  floorDistanceM,
  heightM,
  offFloor,
  onFloor,
  type Pose,
  type UpAxis,
  type Vec3,
} from "./geometry.ts";

export const CELL_M: number = 0.1;

export const UNKNOWN = 0 as const;
export const FREE = 1 as const;
export const BLOCKED = 2 as const;

/** No camera is carried higher above its floor. */
export const HIGHEST_CAMERA_M: number = 2.2;
/** Poses further apart than this are a jump: the camera did not walk the line between them. */
const LONGEST_STRIDE_M: number = 1.5;

export interface FloorPlan {
  up: UpAxis;
  /** The outer corner of the first cell. Columns run along the floor's first axis, and rows along its second. */
  originM: FloorPoint;
  cellM: number;
  columns: number;
  rows: number;
  /** Row by row: `UNKNOWN`, `FREE` or `BLOCKED`. */
  cells: Uint8Array;
  /** The floor's height. Without depth it cannot be known, and this is the camera's. */
  floorM: number;
  /** Where the camera was on this plan, oldest first. */
  pathM: Vec3[];
  /** Undefined in an empty plan, which has no cells. */
  latest: Pose | undefined;
  hasDepth: boolean;
}

export function emptyPlan(up: UpAxis): FloorPlan {
  const grid = { originM: [0, 0] as const, cellM: CELL_M, columns: 0, rows: 0, cells: new Uint8Array() };
  return { up, ...grid, floorM: 0, pathM: [], latest: undefined, hasDepth: false };
}

/** The index of a cell, or -1 outside the plan. */
export function cellOf({ columns, rows }: FloorPlan, column: number, row: number): number {
  return column >= 0 && column < columns && row >= 0 && row < rows ? row * columns + column : -1;
}

/** In cells from the origin, with fractions. */
function gridPointOf({ up, originM, cellM }: FloorPlan, pointM: Vec3): FloorPoint {
  const [x, y] = onFloor(pointM, up);
  return [(x - originM[0]) / cellM, (y - originM[1]) / cellM];
}

export function cellAt(plan: FloorPlan, pointM: Vec3): number {
  const [column, row] = gridPointOf(plan, pointM);
  return cellOf(plan, Math.floor(column), Math.floor(row));
}

export function cellBeside(plan: FloorPlan, cell: number, columns: number, rows: number): number {
  return cellOf(plan, (cell % plan.columns) + columns, Math.floor(cell / plan.columns) + rows);
}

/** All is unknown outside the plan. */
export function stateOf(plan: FloorPlan, cell: number): number {
  return cell < 0 ? UNKNOWN : (plan.cells[cell] as number);
}

export function stateAt(plan: FloorPlan, pointM: Vec3): number {
  return stateOf(plan, cellAt(plan, pointM));
}

/** On the floor. */
export function centreOf({ up, originM, cellM, columns, floorM }: FloorPlan, cell: number): Vec3 {
  const [column, row] = [(cell % columns) + 0.5, Math.floor(cell / columns) + 0.5];
  return offFloor([originM[0] + column * cellM, originM[1] + row * cellM], floorM, up);
}

/** The cells whose centres are within a radius. */
export function cellsAround(plan: FloorPlan, pointM: Vec3, radiusM: number): number[] {
  const [x, y] = gridPointOf(plan, pointM);
  const radius = radiusM / plan.cellM;
  const cells: number[] = [];
  for (let row = Math.max(0, Math.floor(y - radius)); row < Math.min(plan.rows, y + radius); row++) {
    const end = Math.min(plan.columns, x + radius);
    for (let column = Math.max(0, Math.floor(x - radius)); column < end; column++) {
      if ((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 <= radius ** 2)
        cells.push(row * plan.columns + column);
    }
  }
  return cells;
}

/** Whether a place to stand, or a camera held above one, belongs to this storey. */
export function isOnStorey(plan: Pick<FloorPlan, "up" | "floorM" | "hasDepth">, pointM: Vec3): boolean {
  const aboveM = heightM(pointM, plan.up) - plan.floorM;
  return aboveM >= (plan.hasDepth ? -0.3 : -HIGHEST_CAMERA_M) && aboveM <= HIGHEST_CAMERA_M + CELL_M;
}

/** The path, cut where the camera jumped. */
export function walksOf({ pathM, up }: FloorPlan): Vec3[][] {
  const walks: Vec3[][] = [];
  pathM.forEach((pointM, index) => {
    const lastM = pathM[index - 1];
    if (lastM && floorDistanceM(lastM, pointM, up) <= LONGEST_STRIDE_M) walks.at(-1)?.push(pointM);
    else walks.push([pointM]);
  });
  return walks;
}

/** The cells of the plan that a line touches, so that it cannot slip between two that meet at a corner. */
export function cellsAlong(plan: FloorPlan, aM: Vec3, bM: Vec3): number[] {
  const [a, b] = [gridPointOf(plan, aM), gridPointOf(plan, bM)];
  const [[left, leftY], [right, rightY]] = a[0] <= b[0] ? [a, b] : [b, a];
  const yAt = (x: number): number => leftY + ((rightY - leftY) * (x - left)) / (right - left);
  const cells: number[] = [];
  for (let column = Math.max(0, Math.floor(left)); column <= Math.min(plan.columns - 1, right); column++) {
    const ends = [column <= left ? leftY : yAt(column), column + 1 >= right ? rightY : yAt(column + 1)];
    const last = Math.min(plan.rows - 1, Math.max(...ends));
    for (let row = Math.max(0, Math.floor(Math.min(...ends))); row <= last; row++) {
      cells.push(row * plan.columns + column);
    }
  }
  return cells;
}

/** True unless the line crosses a known obstacle: unknown cells do not stop it. */
export function lineIsClear(plan: FloorPlan, aM: Vec3, bM: Vec3): boolean {
  return cellsAlong(plan, aM, bM).every((cell) => plan.cells[cell] !== BLOCKED);
}
