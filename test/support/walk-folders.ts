/** Writes views from room.ts as a posed folder. The room is z up, so "listed" and "7-scenes" need `up: "z"`. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import sharp from "sharp";
import { rotate } from "../../operators/locate/geometry.ts";

export const LAYOUTS = ["listed", "tum", "7-scenes", "scannet"];
export const TUM_START_S = 1_305_031_102.175304;

export function depthPng({ width, height, millimetres }, unitsPerM = 1000) {
  const units = Uint16Array.from(millimetres, (value: number) => {
    const scaled = Math.round((value * unitsPerM) / 1000);
    return scaled > 0xffff ? 0 : scaled;
  });
  return sharp(units, { raw: { width, height, channels: 1 } })
    .toColourspace("grey16")
    .png()
    .toBuffer();
}

export function matrixOf({ positionM, orientation }) {
  const axes = [
    rotate(orientation, [1, 0, 0]),
    rotate(orientation, [0, 1, 0]),
    rotate(orientation, [0, 0, 1]),
  ];
  return [...[0, 1, 2].map((row) => [...axes.map((axis) => axis[row]), positionM[row]]), [0, 0, 0, 1]];
}

export function cameraMatrixOf({ fx, fy, cx, cy }, { width, height }) {
  return [
    [fx * width, 0, cx * width - 0.5],
    [0, fy * height, cy * height - 0.5],
    [0, 0, 1],
  ];
}

const table = (rows) => `${rows.map((row) => row.join(" ")).join("\n")}\n`;
const widened = (matrix) => [...matrix.map((row) => [...row, 0]), [0, 0, 0, 1]];

/** In every layout the views are half a second apart at the default settings. Returns the folder. */
export async function writeWalk(folder, views, layout = "listed", { depth = true } = {}) {
  const write = (name, content) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  const stampOf = (place) => (TUM_START_S + place / 2).toFixed(6);
  const namesOf = (place) => {
    const [listed, frame] = [`${place}`.padStart(5, "0"), `frame-${`${15 * place}`.padStart(6, "0")}`];
    return {
      listed: [`images/${listed}.png`, `depth/${listed}.png`],
      tum: [`rgb/${stampOf(place)}.png`, `depth/${stampOf(place)}.png`],
      "7-scenes": [`${frame}.color.png`, `${frame}.depth.png`, `${frame}.pose.txt`],
      scannet: [`color/${15 * place}.png`, `depth/${15 * place}.png`, `pose/${15 * place}.txt`],
    }[layout];
  };
  for (const [place, { image, viewpoint }] of views.entries()) {
    const [picture, depthName, pose] = namesOf(place);
    const raw = { width: image.width, height: image.height, channels: 3 } as const;
    write(picture, await sharp(image.data, { raw }).png().toBuffer());
    if (depth) write(depthName, await depthPng(viewpoint.depth, layout === "tum" ? 5000 : 1000));
    if (pose) write(pose, table(matrixOf(viewpoint.pose)));
  }

  const poses = views.map(({ viewpoint }) => viewpoint.pose);
  const [{ image, viewpoint }] = views;
  if (layout === "scannet") {
    write("intrinsic/intrinsic_color.txt", table(widened(cameraMatrixOf(viewpoint.lens, image))));
    write("intrinsic/intrinsic_depth.txt", table(widened(cameraMatrixOf(viewpoint.lens, viewpoint.depth))));
  } else write("K.txt", table(cameraMatrixOf(viewpoint.lens, image)));
  if (layout === "listed") write("poses.txt", table(poses.map((pose) => matrixOf(pose).flat())));
  if (layout === "tum") {
    const list = (cellsOf) =>
      `# a list\n${table(poses.map((pose, place) => [stampOf(place), ...cellsOf(place, pose)]))}`;
    write(
      "rgb.txt",
      list((place) => [namesOf(place)[0]]),
    );
    if (depth)
      write(
        "depth.txt",
        list((place) => [namesOf(place)[1]]),
      );
    write(
      "groundtruth.txt",
      list((_, pose) => [...pose.positionM, ...pose.orientation]),
    );
  }
  return folder;
}
