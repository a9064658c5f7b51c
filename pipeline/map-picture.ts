/** A floor plan as a picture, seen from above and never mirrored. */

import sharp from "sharp";
import { BLOCKED, type FloorPlan, FREE, walksOf } from "../operators/locate/floor-plan.ts";
import { type Frontier, MAX_FRONTIERS } from "../operators/locate/frontiers.ts";
import { forwardOf, minus, offFloor, onFloor, plus, type Vec3 } from "../operators/locate/geometry.ts";
import { footerSvg } from "./drawing/footer.ts";
import { labelsSvg, type MapObject } from "./drawing/labels.ts";
import { lettering } from "./drawing/lettering.ts";
import { PAGE_PT, type Page, pageFor, scaleBarM } from "./drawing/page.ts";
import {
  around,
  box,
  CAMERA,
  CAMERA_GAZE,
  COLOURS,
  disc,
  dot,
  facing,
  type Point,
  stroke,
  TEXT_PT,
} from "./drawing/shapes.ts";
import { InputError } from "./errors.ts";
import { MAP_EDGE_PX } from "./protocol/spatial-requests.ts";

interface MapContents {
  /** Most important first: they have first choice of room for a label. Those off the plan are left out. */
  objects: readonly MapObject[];
  frontiers: readonly Frontier[];
}

/** The floor at pixel (x, y) is `topLeftM + (x * rightAxis + y * downAxis) * metresPerPx`. */
interface MapPicture {
  png: Uint8Array;
  width: number;
  height: number;
  metresPerPx: number;
  topLeftM: Vec3;
  rightAxis: Vec3;
  downAxis: Vec3;
}

const MAX_PNG_BYTES: number = 500_000;
const MAX_OBJECTS: number = 500;
/** Anything further than this from the plan would shrink it, and is left out. */
const FURTHEST_OBJECT_M: number = 5;

/** One rectangle for each run of like cells in a row. */
function cellsSvg(plan: FloorPlan, page: Page, state: number, colour: string): string {
  let path = "";
  for (let row = 0; row < plan.rows; row++) {
    const line = plan.cells.subarray(row * plan.columns, (row + 1) * plan.columns);
    for (let first = line.indexOf(state), end = 0; first >= 0; first = line.indexOf(state, end)) {
      for (end = first; line[end] === state; ) end++;
      path += `M${first} ${row}H${end}v1H${first}z`;
    }
  }
  const [x, y] = page.place(offFloor(plan.originM, plan.floorM, plan.up));
  const size = plan.cellM * page.pointsPerM;
  return `<path transform="translate(${x} ${y}) scale(${size} ${-size})" d="${path}" fill="${colour}"/>`;
}

/** Lines at round world coordinates, one scale bar apart. */
function gridSvg(plan: FloorPlan, page: Page): string {
  const step = scaleBarM(page) * page.pointsPerM;
  const [originX, originY] = page.place(offFloor([0, 0], 0, plan.up));
  let path = "";
  for (let x = originX % step; x < page.width; x += step) path += `M${x} 0V${page.height}`;
  for (let y = originY % step; y < page.height; y += step) path += `M0 ${y}H${page.width}`;
  return stroke(path, COLOURS.ink, 0.7, 'opacity="0.08"');
}

function pathSvg(plan: FloorPlan, page: Page): string {
  const path = walksOf(plan)
    .map(
      (walk) => `M${walk.map((pointM) => page.place(pointM).map((value) => value.toFixed(1))).join(" ")}h0`,
    )
    .join("");
  return stroke(path, COLOURS.path, 2.2, 'opacity="0.85"');
}

/** A bar across the opening, with a dotted line from where to stand. */
function frontierSvg({ positionM, towardM, widthM }: Frontier, page: Page): string {
  const [from, to] = [page.place(positionM), page.place(towardM)];
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  const half = Math.max(5, (Math.min(widthM, 1) * page.pointsPerM) / 2);
  const line = stroke(`M0 0H${length}`, COLOURS.frontier, 1.4, 'stroke-dasharray="1 4"');
  const bar = stroke(
    `M${length - half / 3} ${-half}q${(2 * half) / 3} ${half} 0 ${2 * half}`,
    COLOURS.frontier,
    3.2,
  );
  return facing(from, to, line + bar + disc([0, 0], 2.6, COLOURS.frontier));
}

function notice(text: string, centre: Point, sizePt: number): string {
  const { widthPx, svgAt } = lettering(text, sizePt);
  return (
    box(around(centre, widthPx / 2 + 10, sizePt), COLOURS.paper, 'rx="6"') +
    svgAt(centre[0] - widthPx / 2, centre[1], COLOURS.ink)
  );
}

function mapSvg(plan: FloorPlan, page: Page, { objects, frontiers }: MapContents): string {
  const ground = box([0, 0, page.width + 2, page.height + 2], COLOURS.unknown);
  if (!plan.latest) return ground + notice("nothing is mapped yet", [page.width / 2, page.height / 2], 22);
  const camera = page.place(plan.latest.positionM);
  const ahead = page.place(plus(plan.latest.positionM, forwardOf(plan.latest)));
  const haloOf = ({ positionM, radiusM }: MapObject): string =>
    disc(page.place(positionM), Math.min(1.5, radiusM > 0 ? radiusM : 0) * page.pointsPerM, COLOURS.object);
  return [
    ground,
    cellsSvg(plan, page, FREE, COLOURS.free),
    gridSvg(plan, page),
    cellsSvg(plan, page, BLOCKED, COLOURS.blocked),
    `<g opacity="0.25">${objects.map(haloOf).join("")}</g>`,
    pathSvg(plan, page),
    ...frontiers.map((frontier) => frontierSvg(frontier, page)),
    facing(camera, ahead, CAMERA_GAZE),
    labelsSvg(objects, page, [around(camera, 11)]),
    ...objects.map(({ positionM }) => dot(page.place(positionM), COLOURS.object)),
    facing(camera, ahead, CAMERA),
    plan.hasDepth ? "" : notice("no depth: only the path is known", [page.width / 2, 18], TEXT_PT),
    footerSvg(plan, page),
  ].join("");
}

/** The part of the contents that belongs on the page. */
function shownOn(plan: FloorPlan, { objects, frontiers }: MapContents): MapContents {
  const sizesM = [plan.columns * plan.cellM, plan.rows * plan.cellM];
  const isWithin = (pointM: Vec3, marginM: number): boolean =>
    plan.latest !== undefined &&
    onFloor(pointM, plan.up).every((metres, axis) => {
      const insideM = metres - (plan.originM[axis] as number);
      return insideM >= -marginM && insideM <= (sizesM[axis] as number) + marginM;
    });
  return {
    objects: objects.filter(({ positionM }) => isWithin(positionM, FURTHEST_OBJECT_M)).slice(0, MAX_OBJECTS),
    frontiers: frontiers.filter(({ towardM }) => isWithin(towardM, 1)).slice(0, MAX_FRONTIERS),
  };
}

/** A map too busy for `MAX_PNG_BYTES` is drawn smaller. */
export async function drawMap(
  plan: FloorPlan,
  contents: MapContents,
  { maxEdgePx }: { maxEdgePx: number },
): Promise<MapPicture> {
  if (!(maxEdgePx >= MAP_EDGE_PX.least)) {
    throw new InputError(
      `A map needs a long edge of at least ${MAP_EDGE_PX.least} pixels, not ${maxEdgePx}.`,
    );
  }
  const edgePx = Math.floor(Math.min(MAP_EDGE_PX.most, maxEdgePx));
  const longEdge = Math.max(PAGE_PT.least, Math.min(PAGE_PT.most, edgePx));
  const shown = shownOn(plan, contents);
  const shownM = [
    ...plan.pathM,
    ...shown.objects.map(({ positionM }) => positionM),
    ...shown.frontiers.map(({ towardM }) => towardM),
  ];
  const page = pageFor(plan, shownM, longEdge);
  const scale = edgePx / longEdge;
  const [width, height] = [Math.round(page.width * scale), Math.round(page.height * scale)];
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"><g transform="scale(${scale})">${mapSvg(plan, page, shown)}</g></svg>`;
  const png = await sharp(Buffer.from(svg)).removeAlpha().png().toBuffer();
  if (png.length > MAX_PNG_BYTES) return drawMap(plan, contents, { maxEdgePx: edgePx * 0.7 });
  return {
    png,
    width,
    height,
    metresPerPx: 1 / (page.pointsPerM * scale),
    topLeftM: page.topLeftM,
    rightAxis: plus([0, 0, 0], offFloor([1, 0], 0, plan.up)),
    downAxis: minus([0, 0, 0], offFloor([0, 1], 0, plan.up)),
  };
}
