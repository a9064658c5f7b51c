/** The legend, the scale bar and the axes. */
import type { FloorPlan } from "../../operators/locate/floor-plan.ts";
import { offFloor, type Vec3 } from "../../operators/locate/geometry.ts";
import { lettering } from "./lettering.ts";
import { FOOTER_PT, type Page, scaleBarM } from "./page.ts";
import { around, arrow, box, CAMERA, COLOURS, dot, type Point, stroke, TEXT_PT } from "./shapes.ts";

function axisName(axis: Vec3): string {
  const index = axis.findIndex((part) => part !== 0);
  return `${(axis[index] as number) > 0 ? "+" : "-"}${"xyz"[index]}`;
}

function words(text: string, [x, y]: Point): string {
  return lettering(text, TEXT_PT).svgAt(x, y, COLOURS.ink);
}

function legendSvg(top: number): string {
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
  return entries
    .map(([name, sign], index) => {
      const at = `${22 + 88 * Math.floor(index / 3)} ${top + 18 + 20 * (index % 3)}`;
      return `<g transform="translate(${at})">${sign}${words(name, [14, 0])}</g>`;
    })
    .join("");
}

export function footerSvg(plan: FloorPlan, page: Page): string {
  const top = page.height - FOOTER_PT;
  const [x, y] = [page.width - 80, page.height - 20];
  const bar = scaleBarM(page) * page.pointsPerM;
  return [
    box([0, top, page.width + 2, page.height + 2], COLOURS.paper),
    stroke(`M0 ${top}H${page.width}`, "#c3c9d2", 1),
    legendSvg(top),
    stroke(`M${x - 36 - bar} ${y - 5}v5h${bar}v-5`, COLOURS.ink, 1.6),
    words(`${scaleBarM(page)} m`, [x - 46 - bar / 2, y - 15]),
    arrow([x, y], [x + 38, y], COLOURS.ink, 1.4),
    words(axisName(offFloor([1, 0], 0, plan.up)), [x + 45, y]),
    arrow([x, y], [x, y - 38], COLOURS.ink, 1.4),
    words(axisName(offFloor([0, 1], 0, plan.up)), [x + 10, y - 35]),
  ].join("");
}
