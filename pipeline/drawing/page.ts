/** Where the world falls on the page. */
import { centreOf, type FloorPlan, UNKNOWN } from "../../operators/locate/floor-plan.ts";
import { minus, offFloor, onFloor, type Vec3 } from "../../operators/locate/geometry.ts";
import type { Point } from "./shapes.ts";

/** The page is laid out in points, with this many along its long edge, and then scaled. */
export const PAGE_PT = { least: 560, most: 900 } as const;
const MARGIN_PT: number = 36;
export const FOOTER_PT: number = 76;

export interface Page {
  width: number;
  height: number;
  pointsPerM: number;
  topLeftM: Vec3;
  place(pointM: Vec3): Point;
}

/** Fits what is known, and all that is drawn on it, above the footer. */
export function pageFor(plan: FloorPlan, shownM: readonly Vec3[], longEdge: number): Page {
  let [west, south, east, north] = [Infinity, Infinity, -Infinity, -Infinity];
  const include = (pointM: Vec3): void => {
    const [x, y] = onFloor(pointM, plan.up);
    [west, south, east, north] = [
      Math.min(west, x),
      Math.min(south, y),
      Math.max(east, x),
      Math.max(north, y),
    ];
  };
  const { cells } = plan;
  for (let cell = 0; cell < cells.length; cell++) {
    // A lone cell is a stray reading, and would shrink the rest.
    const isInRun = cells[cell] !== UNKNOWN && (cells[cell - 1] || cells[cell + 1]);
    const isOutline = !cells[cell - 1] || !cells[cell + 1] || (cell + 1) % plan.columns <= 1;
    if (isInRun && isOutline) include(centreOf(plan, cell));
  }
  shownM.forEach(include);
  if (west > east) include([0, 0, 0]);
  const [acrossM, downM] = [Math.max(4, east - west), Math.max(2, north - south)];
  const room = longEdge - 2 * MARGIN_PT;
  const pointsPerM = Math.min(room / acrossM, (room - FOOTER_PT) / downM);
  const width = Math.max(PAGE_PT.least, acrossM * pointsPerM + 2 * MARGIN_PT);
  const mapHeight = Math.max(200, downM * pointsPerM + 2 * MARGIN_PT);
  const corner: Point = [
    (west + east - width / pointsPerM) / 2,
    (south + north + mapHeight / pointsPerM) / 2,
  ];
  const topLeftM = offFloor(corner, plan.floorM, plan.up);
  const place = (pointM: Vec3): Point => {
    const [x, y] = onFloor(minus(pointM, topLeftM), plan.up);
    return [x * pointsPerM, -y * pointsPerM];
  };
  return { width, height: mapHeight + FOOTER_PT, pointsPerM, topLeftM, place };
}

/** A round length that fits the footer. */
export function scaleBarM({ pointsPerM }: Page): number {
  return [20, 10, 5, 2, 1].find((metres) => metres * pointsPerM <= 130) ?? 0.5;
}
