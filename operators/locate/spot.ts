import type { Pose, Vec3 } from "./geometry.ts";
import type { Box } from "./viewpoint.ts";

/** Where a thing was found, and the view that shows it. */
export interface Place {
  frame: string;
  /** Of the thing, or without depth of the camera. */
  positionM: Vec3;
  /** Null without depth. */
  radiusM: number | null;
  keyframeId: string;
  timeMs: number;
  box: Box;
  seenFrom: Pose;
  /** When its place was seen empty. */
  goneMs: number | null;
  /** How well its view matches the question. */
  points: number;
}

export interface Spot extends Place {
  /** The probability that it is the thing asked about. */
  presence: number;
  /** A free place on the floor beside it. */
  standAtM?: Vec3 | undefined;
}

export function pointText(pointM: Vec3): string {
  return `(${pointM.map((metres) => metres.toFixed(2)).join(", ")})`;
}
