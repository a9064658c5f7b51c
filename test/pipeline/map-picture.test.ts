import sharp from "sharp";
import { describe, expect, it } from "vitest";
import { BLOCKED, cellsAround, emptyPlan, FREE } from "../../operators/locate/floor-plan.ts";
import { along, lookingAt, minus, offFloor } from "../../operators/locate/geometry.ts";
import { lettering } from "../../pipeline/drawing/lettering.ts";
import { COLOURS } from "../../pipeline/drawing/shapes.ts";
import { InputError } from "../../pipeline/errors.ts";
import { drawMap } from "../../pipeline/map-picture.ts";

const NOTHING = { objects: [], frontiers: [] };
const SIZE = { maxEdgePx: 560 };

/** A free square of 6 m, with a pillar near its top left corner. */
function square(up, [west, south] = [0, 0]) {
  const at = (x, y) => offFloor([west + x, south + y], 0, up);
  const grid = { originM: [west, south], columns: 60, rows: 60, cells: new Uint8Array(3600).fill(FREE) };
  const path = { pathM: [at(1, 0.5), at(2, 0.5)], latest: lookingAt(at(2, 0.5), at(3, 0.5), up) };
  const plan = { ...emptyPlan(up), ...grid, ...path, hasDepth: true };
  for (const cell of cellsAround(plan, at(1.5, 4.5), 0.4)) plan.cells[cell] = BLOCKED;
  return { plan, at };
}

async function readerOf({ png, width, topLeftM, rightAxis, downAxis, metresPerPx }) {
  const rgb = await sharp(png).raw().toBuffer();
  return (pointM) => {
    const [x, y] = [rightAxis, downAxis].map((axis) =>
      Math.floor(along(minus(pointM, topLeftM), axis) / metresPerPx),
    );
    return { x, y, colour: `#${rgb.toString("hex", 3 * (y * width + x), 3 * (y * width + x + 1))}` };
  };
}

describe("the map picture", () => {
  it.each([
    ["z", [0, 0]],
    ["y", [0, 0]],
    ["z", [500_000, 5_400_000]],
  ])("draws things where its axes say, unmirrored, with %s up from %j", async (up, originM) => {
    const { plan, at } = square(up, originM);
    const objects = [{ label: "chair", positionM: at(4.5, 2.5), radiusM: 0.2 }];
    const read = await readerOf(await drawMap(plan, { objects, frontiers: [] }, SIZE));
    const [pillar, chair] = [read(at(1.5, 4.5)), read(at(4.5, 2.5))];
    expect([pillar.colour, chair.colour]).toEqual([COLOURS.blocked, COLOURS.object]);
    expect([read(at(4.5, 4.5)).colour, read(at(2.03, 0.5)).colour]).toEqual([COLOURS.free, COLOURS.path]);
    expect([pillar.x < chair.x, pillar.y < chair.y]).toEqual([true, true]);
  });

  it("keeps a label as text", async () => {
    const labels = [
      '</text><rect width="9"/>',
      "R&D <b>",
      "\u0000\uffff\ud800",
      "椅子",
      "",
      "x".repeat(9999),
    ];
    for (const label of labels) expect(lettering(label, 12).svgAt(0, 0, "black")).not.toMatch(/<(rect|b)/);
    const { plan, at } = square("z");
    const objects = labels.map((label, index) => ({ label, positionM: at(3, 1 + index / 3), radiusM: 0 }));
    const read = await readerOf(await drawMap(plan, { objects, frontiers: [] }, SIZE));
    expect(read(at(4.5, 4.5)).colour).toBe(COLOURS.free);
  });

  it("needs no font for Latin text", () => {
    expect(lettering("Café (No. 2)", 12).svgAt(0, 0, "black")).not.toContain("<text");
  });

  it("stays small with many objects", async () => {
    const { plan, at } = square("z");
    const objects = Array.from({ length: 700 }, (_, index) => ({
      label: "potted plant",
      positionM: at((index * 0.37) % 6, (index * 0.61) % 6),
      radiusM: 0.1,
    }));
    const { png } = await drawMap(plan, { ...NOTHING, objects }, { maxEdgePx: 1024 });
    expect(png.length).toBeLessThan(500_000);
  });

  it("leaves out an object that is far from the plan", async () => {
    const { plan } = square("z");
    const objects = [1e6, Number.NaN].map((x) => ({ label: "cup", positionM: [x, 0, 0], radiusM: 0.1 }));
    const [far, none] = [
      await drawMap(plan, { ...NOTHING, objects }, SIZE),
      await drawMap(plan, NOTHING, SIZE),
    ];
    expect(Buffer.compare(far.png, none.png)).toBe(0);
  });

  it("draws an empty plan at the size asked, and refuses a size too small", async () => {
    const { png, width, height } = await drawMap(emptyPlan("z"), NOTHING, { maxEdgePx: 256 });
    expect(await sharp(png).metadata()).toMatchObject({ format: "png", width, height });
    expect(Math.max(width, height)).toBe(256);
    await expect(drawMap(emptyPlan("z"), NOTHING, { maxEdgePx: 100 })).rejects.toThrow(InputError);
  });
});
