import sharp from "sharp";
import type { RgbImage } from "../../native/index.ts";

const QUALITY: number = 85;

// Each picture is used once, and the cores are the models'.
sharp.cache(false);
sharp.concurrency(1);

export function encodeJpeg({ data, width, height }: RgbImage): Promise<Uint8Array> {
  return sharp(data, { raw: { width, height, channels: 3 } })
    .jpeg({ quality: QUALITY })
    .toBuffer();
}

export async function decodeJpeg(jpeg: Uint8Array): Promise<RgbImage> {
  const { data, info } = await sharp(jpeg).toColourspace("srgb").raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}
