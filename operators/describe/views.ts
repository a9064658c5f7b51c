import type { RgbImage } from "../../native/index.ts";
import { type Box, WHOLE_PICTURE } from "../locate/viewpoint.ts";

/** Where a wearer's hands or a robot's gripper hold things. */
const CENTRE: Box = [0.25, 0.15, 0.75, 0.9];

/** The search encoder sees few pixels, and misses small things unless it also gets a closer view. */
export const VIEWS: readonly Box[] = [WHOLE_PICTURE, CENTRE];

/** At least one pixel. */
export function cropOf({ data, width, height }: RgbImage, box: Box): RgbImage {
  const edges = (from: number, to: number, size: number): [start: number, length: number] => {
    const start = Math.min(Math.floor(from * size), size - 1);
    return [start, Math.max(1, Math.min(Math.ceil((to - from) * size), size - start))];
  };
  const [left, cropWidth] = edges(box[0], box[2], width);
  const [top, cropHeight] = edges(box[1], box[3], height);
  const cropped = new Uint8Array(cropWidth * cropHeight * 3);
  for (let row = 0; row < cropHeight; row++) {
    const start = ((top + row) * width + left) * 3;
    cropped.set(data.subarray(start, start + cropWidth * 3), row * cropWidth * 3);
  }
  return { width: cropWidth, height: cropHeight, data: cropped };
}
