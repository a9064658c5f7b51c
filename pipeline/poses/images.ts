/** Decodes pictures and depth images. EXIF rotation is ignored, since intrinsics describe the stored pixels. */
import sharp from "sharp";
import type { RgbImage } from "../../native/index.ts";
import type { RawDepth } from "../../operators/locate/register-depth.ts";
import { InputError } from "../errors.ts";
import type { Size } from "./intrinsics.ts";

const MAX_PICTURE_PIXELS: number = 8192 * 8192;
export const MAX_DEPTH_PIXELS: number = 4096 * 3072;
export const NOT_DEPTH: string = "it is not a 16-bit greyscale image";

export async function pictureSize(path: string): Promise<Size> {
  const { width, height } = await sharp(path, { limitInputPixels: MAX_PICTURE_PIXELS }).metadata();
  return { width, height };
}

export async function readPicture(path: string, maxEdgePx: number): Promise<RgbImage> {
  const { data, info } = await sharp(path, { limitInputPixels: MAX_PICTURE_PIXELS, failOn: "error" })
    .resize(maxEdgePx, maxEdgePx, { fit: "inside", withoutEnlargement: true })
    .removeAlpha()
    .toColourspace("srgb")
    .raw()
    .toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}

/** The header is checked before any pixel is decoded. */
export async function readDepth(png: string | Buffer): Promise<RawDepth> {
  const image = sharp(png, { limitInputPixels: MAX_DEPTH_PIXELS, ignoreIcc: true });
  const { width, height, channels, depth } = await image.metadata();
  if (channels !== 1 || depth !== "ushort") throw new InputError(NOT_DEPTH);
  const bytes = await image.toColourspace("grey16").raw({ depth: "ushort" }).toBuffer();
  return { width, height, units: new Uint16Array(bytes.buffer, bytes.byteOffset, width * height) };
}
