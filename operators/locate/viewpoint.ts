/** Where a picture was taken from, and the way between its pixels and the world. */
import { type Pose, toCamera, toWorld, type UpAxis, type Vec3 } from "./geometry.ts";

/** A pinhole, in shares of the picture's width and height from its top left corner, so that it holds at any size. */
export interface Lens {
  fx: number;
  fy: number;
  cx: number;
  cy: number;
}

/** Along the optical axis, registered to the picture. 0 is no reading. */
export interface DepthImage {
  width: number;
  height: number;
  millimetres: Uint16Array;
}

/** Depth is thinned to this long edge as it is read. */
export const DEPTH_EDGE_PX: number = 128;

export interface Viewpoint {
  /** The name of the world frame. Each has its own map. */
  frame: string;
  up: UpAxis;
  pose: Pose;
  lens?: Lens | undefined;
  /** Only with a lens. */
  depth?: DepthImage | undefined;
}

export type DepthViewpoint = Viewpoint & { lens: Lens; depth: DepthImage };

/** The poses of one recording, by its own clock. Undefined where it has none. */
export interface PoseSource {
  /** What is known now. */
  poseAt(timeUs: number): Pose | undefined;
  /** It may wait briefly for a late pose or depth image. It reports faults itself, and never rejects. */
  viewpointAt(timeUs: number): Promise<Viewpoint | undefined>;
}

/** In shares of the picture's width and height. */
export type Box = readonly [left: number, top: number, right: number, bottom: number];

export interface Detection {
  label: string;
  confidence: number;
  box: Box;
}

/** A place in the picture, in shares of its width and height, and how far in front of the camera. */
export interface Pixel {
  u: number;
  v: number;
  depthM: number;
}

export function hasDepth(viewpoint: Viewpoint): viewpoint is DepthViewpoint {
  return viewpoint.lens !== undefined && viewpoint.depth !== undefined;
}

export function pointAt(pose: Pose, { fx, fy, cx, cy }: Lens, { u, v, depthM }: Pixel): Vec3 {
  return toWorld(pose, [((u - cx) / fx) * depthM, ((v - cy) / fy) * depthM, depthM]);
}

/** Undefined if the point is behind the camera or outside the picture. */
export function pixelOf(pose: Pose, { fx, fy, cx, cy }: Lens, pointM: Vec3): Pixel | undefined {
  const [x, y, depthM] = toCamera(pose, pointM);
  const [u, v] = [cx + (fx * x) / depthM, cy + (fy * y) / depthM];
  return depthM > 0 && u >= 0 && u < 1 && v >= 0 && v < 1 ? { u, v, depthM } : undefined;
}

/** 0 where there is no reading. */
export function depthMAt({ width, height, millimetres }: DepthImage, u: number, v: number): number {
  return (millimetres[Math.floor(v * height) * width + Math.floor(u * width)] ?? 0) / 1000;
}

/** The readings in a box, taking every `step`th row and column. */
export function readingsIn(depth: DepthImage, [left, top, right, bottom]: Box, step: number = 1): Pixel[] {
  const { width, height, millimetres } = depth;
  const pixels: Pixel[] = [];
  for (let row = Math.floor(top * height); row < Math.min(bottom * height, height); row += step) {
    for (let column = Math.floor(left * width); column < Math.min(right * width, width); column += step) {
      const depthM = (millimetres[row * width + column] as number) / 1000;
      if (depthM > 0) pixels.push({ u: (column + 0.5) / width, v: (row + 0.5) / height, depthM });
    }
  }
  return pixels;
}

export const WHOLE_PICTURE: Box = [0, 0, 1, 1];
