import type { Lens } from "../../operators/locate/viewpoint.ts";
import { InputError } from "../errors.ts";

export interface Size {
  width: number;
  height: number;
}

/** In pixels, with the first pixel's centre at 0, as OpenCV and ROS have it. */
export interface Intrinsics {
  fx: number;
  fy: number;
  cx: number;
  cy: number;
  /** Of the image that they were measured on, if that is known. */
  size?: Size | undefined;
}

/** ScanNet's 1296×968 and 640×480 differ by 0.4%. */
const SAME_SHAPE_WITHIN: number = 0.02;
/** Unless the size is stated, a principal point further out than this share of the image shows another size. */
const MAX_OFF_CENTRE: number = 0.2;

/** From fx fy cx cy, with or without the width and height, or from a 3×3, 3×4 or 4×4 matrix row by row. */
export function intrinsicsOf(values: readonly number[]): Intrinsics {
  const places = {
    4: [0, 1, 2, 3],
    6: [0, 1, 2, 3, 4, 5],
    9: [0, 4, 2, 5],
    12: [0, 5, 2, 6],
    16: [0, 5, 2, 6],
  }[values.length];
  if (!places)
    throw new InputError(`expected a 3×3 or 4×4 matrix, or fx fy cx cy, but found ${values.length} numbers`);
  const picked = places.map((place) => values[place] as number);
  if (!picked.every((value) => Number.isFinite(value) && value > 0))
    throw new InputError("fx, fy, cx and cy must be above 0, and a matrix must be written row by row");
  const [fx, fy, cx, cy, width, height] = picked as [number, number, number, number, number?, number?];
  return { fx, fy, cx, cy, size: width && height ? { width, height } : undefined };
}

/** Intrinsics of a known size hold for any image of that shape. */
export function lensOf({ fx, fy, cx, cy, size }: Intrinsics, image: Size): Lens {
  if (size && !isSameShape(size, image))
    throw new InputError(`the intrinsics are for ${sizeText(size)}, but the image is ${sizeText(image)}`);
  const { width, height } = size ?? image;
  const lens = { fx: fx / width, fy: fy / height, cx: (cx + 0.5) / width, cy: (cy + 0.5) / height };
  if (Math.max(Math.abs(lens.cx - 0.5), Math.abs(lens.cy - 0.5)) > (size ? 0.5 : MAX_OFF_CENTRE))
    throw new InputError(
      `the principal point (${cx}, ${cy}) is far from the centre of a ${sizeText({ width, height })} image; give the size that the intrinsics are for, as in fx fy cx cy width height`,
    );
  return lens;
}

/** Depth of another size is taken to cover the same view, which it cannot if it has another shape. */
export function checkDepthShape(depth: Size, picture: Size): void {
  if (!isSameShape(depth, picture))
    throw new InputError(
      `it is ${sizeText(depth)}, which is not the shape of the ${sizeText(picture)} pictures`,
    );
}

export function isSameShape(a: Size, b: Size): boolean {
  return Math.abs((a.width * b.height) / (a.height * b.width) - 1) <= SAME_SHAPE_WITHIN;
}

export function sizeText({ width, height }: Size): string {
  return `${width}×${height}`;
}
