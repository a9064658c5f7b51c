import type { RgbImage } from "../../native/index.ts";

/** Shares of the picture: where a wearer's hands or a robot's gripper hold things. */
const CENTRE = { left: 0.25, top: 0.15, width: 0.5, height: 0.75 } as const;

export function centreOf({ data, width, height }: RgbImage): RgbImage {
  const [left, top] = [Math.floor(CENTRE.left * width), Math.floor(CENTRE.top * height)];
  const crop = { width: Math.ceil(CENTRE.width * width), height: Math.ceil(CENTRE.height * height) };
  const cropped = new Uint8Array(crop.width * crop.height * 3);
  for (let row = 0; row < crop.height; row++) {
    const start = ((top + row) * width + left) * 3;
    cropped.set(data.subarray(start, start + crop.width * 3), row * crop.width * 3);
  }
  return { ...crop, data: cropped };
}

/** The search encoder sees few pixels, and misses small things unless it also gets a closer view. */
export function viewsOf(image: RgbImage): RgbImage[] {
  return [image, centreOf(image)];
}
