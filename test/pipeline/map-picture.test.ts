import sharp from "sharp";
import { expect, it } from "vitest";
import { emptyPlan } from "../../operators/locate/floor-plan.ts";
import { along, minus } from "../../operators/locate/geometry.ts";
import { Occupancy } from "../../operators/locate/occupancy.ts";
import { shelvesInRam } from "../../operators/locate/shelf.ts";
import { range } from "../../operators/maths.ts";
import { lettering } from "../../pipeline/lettering.ts";
import { drawMap } from "../../pipeline/map-picture.ts";
import { block, viewOf, walls } from "../support/room.ts";

const memory = new Occupancy(shelvesInRam(), "z");
const room = [...walls(5, 4), block([3, 2.3, 0], [3.6, 2.9, 0.5])];
memory.add(viewOf(room, [1, 2, 1.5], [3, 2, 0.5]).viewpoint, 0);
const nothing = { objects: [], frontiers: [] };

it.each([256, 1024])("draws each thing at the pixel that its axes give, at %i px", async (maxEdgePx) => {
  const objects = [{ label: "", positionM: [4, 1, 1], radiusM: 0 }];
  const map = await drawMap(memory.plan(), { ...nothing, objects }, { maxEdgePx });
  const { data, info } = await sharp(map.png).raw().toBuffer({ resolveWithObject: true });
  const colourAt = (pointM) => {
    const [x, y] = [map.rightAxis, map.downAxis].map((axis) =>
      Math.floor(along(minus(pointM, map.topLeftM), axis) / map.metresPerPx),
    );
    return data.subarray((y * info.width + x) * 3).toString("hex", 0, 3);
  };
  expect([info.width, info.height]).toEqual([map.width, map.height]);
  expect(Math.max(map.width, map.height)).toBeLessThanOrEqual(maxEdgePx);
  expect(
    [
      [3.25, 2.65, 0],
      [3.25, 1.35, 0],
      [4, 1, 1],
    ].map(colourAt),
  ).toEqual(["4a5565", "ffffff", "e8890c"]);
});

it("stays small with many objects, whatever their labels and places", async () => {
  const labels = ["</text><&", "\u0000\ud800\uffff", "椅子", "long ".repeat(500)];
  const objects = range(0, 700).map((index) => ({
    label: labels[index % 4],
    positionM: index === 5 ? [1e9, Number.NaN, 0] : [(index * 0.37) % 5, (index * 0.61) % 4, 0],
    radiusM: 0.1,
  }));
  const map = await drawMap(memory.plan(), { ...nothing, objects, markM: [1e6, 0, 0] }, { maxEdgePx: 1024 });
  expect(map.png.length).toBeLessThan(500_000);
  expect(map.metresPerPx).toBeLessThan(0.02);
});

it("draws an empty plan, and refuses a size too small to read", async () => {
  const { png } = await drawMap(emptyPlan("y"), nothing, { maxEdgePx: 600 });
  const middle = await sharp(png).extract({ left: 200, top: 150, width: 200, height: 70 }).raw().toBuffer();
  expect(middle.some((level) => level < 80)).toBe(true);
  await expect(drawMap(emptyPlan("y"), nothing, { maxEdgePx: 10 })).rejects.toThrow("at least 256");
});

it("needs no font for Latin text", () => {
  expect(lettering("Café (No. 2)", 12).svgAt(0, 0, "black")).not.toContain("<text");
});
