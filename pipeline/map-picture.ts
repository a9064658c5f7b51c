/** A floor plan as a picture, seen from above and never mirrored. */
import sharp from "sharp";
import { BLOCKED, centreOf, type FloorPlan, FREE, UNKNOWN, walksOf } from "../operators/locate/floor-plan.ts";
import { type Frontier, MAX_FRONTIERS } from "../operators/locate/frontiers.ts";
import { forwardOf, minus, offFloor, onFloor, plus, type Vec3 } from "../operators/locate/geometry.ts";
import { InputError } from "./errors.ts";
import { lettering } from "./lettering.ts";

export interface MapObject {
  label: string;
  positionM: Vec3;
  radiusM: number;
}

export interface MapContents {
  /** Most important first: they have first choice of room for a label. Those off the plan are left out. */
  objects: readonly MapObject[];
  frontiers: readonly Frontier[];
  markM?: Vec3 | undefined;
}

/** The floor at pixel (x, y) is `topLeftM + (x * rightAxis + y * downAxis) * metresPerPx`. */
export interface MapPicture {
  png: Uint8Array;
  width: number;
  height: number;
  metresPerPx: number;
  topLeftM: Vec3;
  rightAxis: Vec3;
  downAxis: Vec3;
}

export const MAP_EDGE_PX = { least: 256, most: 2048 } as const;
const MAX_PNG_BYTES: number = 500_000;
const MAX_OBJECTS: number = 500;
const MAX_LABELS: number = 80;
const MAX_LABEL_CHARACTERS: number = 24;
/** Anything further than this from the plan would shrink it, and is left out. */
const FURTHEST_OBJECT_M: number = 5;
const FURTHEST_MARK_M: number = 25;

/** The page is laid out in points, with this many along its long edge, and then scaled. */
const PAGE_PT = { least: 560, most: 900 } as const;
const MARGIN_PT: number = 36;
const FOOTER_PT: number = 76;
const TEXT_PT: number = 12.5;

const COLOURS = {
  unknown: "#dfe3e8",
  free: "#ffffff",
  blocked: "#4a5565",
  paper: "#f7f8fa",
  ink: "#1f2937",
  path: "#2f6fde",
  frontier: "#0e9f6e",
  object: "#e8890c",
  mark: "#d81e5b",
} as const;

type Point = readonly [x: number, y: number];
type Area = readonly [left: number, top: number, right: number, bottom: number];

interface Page {
  width: number;
  height: number;
  pointsPerM: number;
  topLeftM: Vec3;
  place(pointM: Vec3): Point;
}

/** Fits what is known, and all that is drawn on it, above the footer. */
function pageFor(plan: FloorPlan, shownM: readonly Vec3[], longEdge: number): Page {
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
    const isOutline =
      cells[cell] !== cells[cell - 1] || cell % plan.columns === 0 || cells[cell] !== cells[cell + 1];
    if (cells[cell] !== UNKNOWN && isOutline) include(centreOf(plan, cell));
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

function box([left, top, right, bottom]: Area, fill: string, more: string = ""): string {
  return `<rect x="${left}" y="${top}" width="${right - left}" height="${bottom - top}" fill="${fill}" ${more}/>`;
}

function stroke(path: string, colour: string, width: number, more: string = ""): string {
  return `<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}" stroke-linecap="round" stroke-linejoin="round" ${more}/>`;
}

function disc([x, y]: Point, radius: number, fill: string, more: string = ""): string {
  return `<circle cx="${x}" cy="${y}" r="${radius}" fill="${fill}" ${more}/>`;
}

function dot(at: Point, colour: string): string {
  return disc(at, 4.2, colour, 'stroke="white" stroke-width="1.4"');
}

/** Moves what is drawn about the origin, facing right, to a place and a heading. */
function facing([x, y]: Point, [towardX, towardY]: Point, svg: string): string {
  return `<g transform="translate(${x} ${y}) rotate(${(Math.atan2(towardY - y, towardX - x) * 180) / Math.PI})">${svg}</g>`;
}

function arrow(from: Point, to: Point, colour: string, width: number): string {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  return facing(from, to, stroke(`M0 0H${length}m-5-4 5 4-5 4`, colour, width));
}

const CAMERA: string = `<path d="M11 0-7 7.5-3 0-7-7.5z" fill="${COLOURS.path}" stroke="white" stroke-width="1.6" stroke-linejoin="round"/>`;
const CAMERA_GAZE: string = `<path d="M0 0 42-23a48 48 0 0 1 0 46z" fill="${COLOURS.path}" opacity="0.16"/>`;

function mark(at: Point, radius: number): string {
  return (
    disc(at, radius, "none", `stroke="${COLOURS.mark}" stroke-width="2.6"`) + disc(at, 2.6, COLOURS.mark)
  );
}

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

/** A round length that fits the footer. */
function scaleBarM({ pointsPerM }: Page): number {
  return [20, 10, 5, 2, 1].find((metres) => metres * pointsPerM <= 130) ?? 0.5;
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

function shortened(label: string): string {
  const characters = [
    ...label
      .slice(0, 4 * MAX_LABEL_CHARACTERS)
      .replace(/\s+/g, " ")
      .trim(),
  ];
  return characters.length > MAX_LABEL_CHARACTERS
    ? `${characters.slice(0, MAX_LABEL_CHARACTERS - 2).join("")}...`
    : characters.join("");
}

function around([x, y]: Point, halfWidth: number, halfHeight: number = halfWidth): Area {
  return [x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight];
}

function overlap(a: Area, b: Area): boolean {
  return a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
}

/** Where a label may go, in order of preference: sides, above and below, then corners. */
// biome-ignore format: a table
const LABEL_SIDES: readonly Point[] = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];
const LABEL_GAPS_PT: readonly number[] = [7, 18, 32];

/** Each label takes the nearest room that is clear of the others and of `reserved`, or is left out. */
function labelsSvg(objects: readonly MapObject[], page: Page, reserved: readonly Area[]): string {
  const taken = [...reserved, ...objects.map(({ positionM }) => around(page.place(positionM), 5))];
  const isRoom = (area: Area): boolean =>
    Math.min(area[0], area[1], page.width - area[2], page.height - FOOTER_PT - area[3]) >= 2 &&
    !taken.some((other) => overlap(area, other));
  let [leaders, labels] = ["", ""];
  for (const { label, positionM } of objects.slice(0, MAX_LABELS)) {
    const text = lettering(shortened(label), TEXT_PT);
    const [x, y] = page.place(positionM);
    const [halfWidth, halfHeight] = [text.widthPx / 2 + 5, TEXT_PT / 2 + 2.5];
    const area = LABEL_GAPS_PT.flatMap((gap) =>
      LABEL_SIDES.map(([right, down]) =>
        around([x + right * (gap + halfWidth), y + down * (gap + halfHeight)], halfWidth, halfHeight),
      ),
    ).find(isRoom);
    if (!area || text.widthPx === 0) continue;
    const [left, top, right, bottom] = area;
    taken.push([left - 1.5, top - 1.5, right + 1.5, bottom + 1.5]);
    const end = [Math.max(left + 2, Math.min(right - 2, x)), Math.max(top + 2, Math.min(bottom - 2, y))];
    leaders += stroke(`M${x} ${y}L${end}`, COLOURS.object, 1.1);
    labels += box(area, "#fffaf0", `rx="4" stroke="${COLOURS.object}" stroke-width="0.8"`);
    labels += text.svgAt(left + 5, top + halfHeight, COLOURS.ink);
  }
  return leaders + labels;
}

function axisName(axis: Vec3): string {
  const index = axis.findIndex((part) => part !== 0);
  return `${(axis[index] as number) > 0 ? "+" : "-"}${"xyz"[index]}`;
}

function words(text: string, [x, y]: Point): string {
  return lettering(text, TEXT_PT).svgAt(x, y, COLOURS.ink);
}

function legendSvg(top: number, isMarked: boolean): string {
  const swatch = (colour: string): string =>
    box(around([0, 0], 6.5), colour, 'rx="2" stroke="#aab2bd" stroke-width="0.8"');
  const entries: [name: string, sign: string][] = [
    ["free", swatch(COLOURS.free)],
    ["blocked", swatch(COLOURS.blocked)],
    ["unknown", swatch(COLOURS.unknown)],
    ["path", stroke("M-7 3-2-3 2 3 7-3", COLOURS.path, 2.2)],
    ["camera", `<g transform="translate(-1) scale(0.85)">${CAMERA}</g>`],
    ["frontier", stroke("M-2-6q6 6 0 12", COLOURS.frontier, 3.2)],
    ["object", dot([0, 0], COLOURS.object)],
  ];
  if (isMarked) entries.push(["marked", mark([0, 0], 6)]);
  return entries
    .map(([name, sign], index) => {
      const at = `${22 + 88 * Math.floor(index / 3)} ${top + 18 + 20 * (index % 3)}`;
      return `<g transform="translate(${at})">${sign}${words(name, [14, 0])}</g>`;
    })
    .join("");
}

function footerSvg(plan: FloorPlan, page: Page, isMarked: boolean): string {
  const top = page.height - FOOTER_PT;
  const [x, y] = [page.width - 80, page.height - 20];
  const bar = scaleBarM(page) * page.pointsPerM;
  return [
    box([0, top, page.width + 2, page.height + 2], COLOURS.paper),
    stroke(`M0 ${top}H${page.width}`, "#c3c9d2", 1),
    legendSvg(top, isMarked),
    stroke(`M${x - 36 - bar} ${y - 5}v5h${bar}v-5`, COLOURS.ink, 1.6),
    words(`${scaleBarM(page)} m`, [x - 46 - bar / 2, y - 15]),
    arrow([x, y], [x + 38, y], COLOURS.ink, 1.4),
    words(axisName(offFloor([1, 0], 0, plan.up)), [x + 45, y]),
    arrow([x, y], [x, y - 38], COLOURS.ink, 1.4),
    words(axisName(offFloor([0, 1], 0, plan.up)), [x + 10, y - 35]),
  ].join("");
}

function notice(text: string, centre: Point, sizePt: number): string {
  const { widthPx, svgAt } = lettering(text, sizePt);
  return (
    box(around(centre, widthPx / 2 + 10, sizePt), COLOURS.paper, 'rx="6"') +
    svgAt(centre[0] - widthPx / 2, centre[1], COLOURS.ink)
  );
}

function mapSvg(plan: FloorPlan, page: Page, { objects, frontiers, markM }: MapContents): string {
  const ground = box([0, 0, page.width + 2, page.height + 2], COLOURS.unknown);
  if (!plan.latest) return ground + notice("nothing is mapped yet", [page.width / 2, page.height / 2], 22);
  const camera = page.place(plan.latest.positionM);
  const ahead = page.place(plus(plan.latest.positionM, forwardOf(plan.latest)));
  const marked = markM && page.place(markM);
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
    labelsSvg(objects, page, [around(camera, 11), ...(marked ? [around(marked, 13)] : [])]),
    ...objects.map(({ positionM }) => dot(page.place(positionM), COLOURS.object)),
    facing(camera, ahead, CAMERA),
    marked ? mark(marked, 11) : "",
    plan.hasDepth ? "" : notice("no depth: only the path is known", [page.width / 2, 18], TEXT_PT),
    footerSvg(plan, page, marked !== undefined),
  ].join("");
}

/** The part of the contents that belongs on the page. */
function shownOn(plan: FloorPlan, { objects, frontiers, markM }: MapContents): MapContents {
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
    markM: markM && isWithin(markM, FURTHEST_MARK_M) ? markM : undefined,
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
    ...(shown.markM ? [shown.markM] : []),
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
