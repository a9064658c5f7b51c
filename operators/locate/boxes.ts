/** How boxes in a picture overlap. */
import type { Box, Pixel } from "./viewpoint.ts";

export function areaOf([left, top, right, bottom]: Box): number {
  return Math.max(0, right - left) * Math.max(0, bottom - top);
}

function sharedArea(a: Box, b: Box): number {
  return areaOf([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
}

/** Intersection over union. */
export function overlapOf(a: Box, b: Box): number {
  const shared = sharedArea(a, b);
  return shared / (areaOf(a) + areaOf(b) - shared);
}

export function shareInside(inner: Box, outer: Box): number {
  return sharedArea(inner, outer) / areaOf(inner);
}

export function padded([left, top, right, bottom]: Box, padU: number, padV: number): Box {
  return [left - padU, top - padV, right + padU, bottom + padV];
}

/** To the picture. */
export function clipped([left, top, right, bottom]: Box): Box {
  return [Math.max(left, 0), Math.max(top, 0), Math.min(right, 1), Math.min(bottom, 1)];
}

export function holds([left, top, right, bottom]: Box, { u, v }: Pick<Pixel, "u" | "v">): boolean {
  return u >= left && u <= right && v >= top && v <= bottom;
}

export function boxAround(pixels: readonly Pixel[]): Box {
  const [us, vs] = [pixels.map(({ u }) => u), pixels.map(({ v }) => v)];
  return [Math.min(...us), Math.min(...vs), Math.max(...us), Math.max(...vs)];
}
