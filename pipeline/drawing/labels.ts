/** The names of objects, placed so that none covers another. */
import type { Vec3 } from "../../operators/locate/geometry.ts";
import { lettering } from "./lettering.ts";
import { FOOTER_PT, type Page } from "./page.ts";
import { type Area, around, box, COLOURS, type Point, stroke, TEXT_PT } from "./shapes.ts";

export interface MapObject {
  label: string;
  positionM: Vec3;
  radiusM: number;
}

const MAX_LABELS: number = 80;
const MAX_LABEL_CHARACTERS: number = 24;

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

function overlap(a: Area, b: Area): boolean {
  return a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
}

/** Where a label may go, in order of preference: sides, above and below, then corners. */
// biome-ignore format: a table
const LABEL_SIDES: readonly Point[] = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];
const LABEL_GAPS_PT: readonly number[] = [7, 18, 32];

/** Each label takes the nearest room that is clear of the others and of `reserved`, or is left out. */
export function labelsSvg(objects: readonly MapObject[], page: Page, reserved: readonly Area[]): string {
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
