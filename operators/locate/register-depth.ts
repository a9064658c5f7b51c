/** Brings a depth camera's image to a picture's lens and pose. Readings are picked, and never blended. */
import type { Pose } from "./geometry.ts";
import {
  DEPTH_EDGE_PX,
  type DepthImage,
  type Lens,
  pixelOf,
  pointAt,
  readingsIn,
  WHOLE_PICTURE,
} from "./viewpoint.ts";

export interface RawDepth {
  width: number;
  height: number;
  units: Uint16Array;
}

/** Sensors write this where they have no reading, as they do 0. */
const SATURATED: number = 0xffff;

/** Thins it to `DEPTH_EDGE_PX`. With `lenses`, the depth camera has a lens of its own at the same place. */
export function thinnedDepth(
  raw: RawDepth,
  unitsPerM: number,
  lenses?: { picture: Lens; depth: Lens },
): DepthImage {
  const shrink = Math.min(1, DEPTH_EDGE_PX / Math.max(raw.width, raw.height));
  const width = Math.max(1, Math.round(raw.width * shrink));
  const height = Math.max(1, Math.round(raw.height * shrink));
  const source = (share: number, f: "fx" | "fy", c: "cx" | "cy"): number =>
    lenses ? lenses.depth[c] + (lenses.depth[f] * (share - lenses.picture[c])) / lenses.picture[f] : share;
  const millimetres = new Uint16Array(width * height);
  for (let row = 0; row < height; row++) {
    const rawRow = Math.floor(source((row + 0.5) / height, "fy", "cy") * raw.height);
    for (let column = 0; column < width; column++) {
      const rawColumn = Math.floor(source((column + 0.5) / width, "fx", "cx") * raw.width);
      if (rawColumn < 0 || rawColumn >= raw.width) continue;
      const units = raw.units[rawRow * raw.width + rawColumn] ?? 0;
      if (units !== SATURATED) millimetres[row * width + column] = storedMm(units / unitsPerM);
    }
  }
  return { width, height, millimetres };
}

/** As seen from `to`. The nearest surface wins, and what `from` could not see has no reading. */
export function warpedDepth(depth: DepthImage, lens: Lens, from: Pose, to: Pose): DepthImage {
  const { width, height } = depth;
  const millimetres = new Uint16Array(width * height);
  for (const reading of readingsIn(depth, WHOLE_PICTURE)) {
    const pixel = pixelOf(to, lens, pointAt(from, lens, reading));
    if (!pixel) continue;
    const at = Math.floor(pixel.v * height) * width + Math.floor(pixel.u * width);
    millimetres[at] = Math.min(millimetres[at] || SATURATED, storedMm(pixel.depthM));
  }
  return { width, height, millimetres };
}

function storedMm(depthM: number): number {
  const millimetres = Math.round(depthM * 1000);
  return millimetres < SATURATED ? millimetres : 0;
}
