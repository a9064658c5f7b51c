/** The one interface of the four spatial memories, and what they need from the store. */
import type { VisualTokens } from "../models.ts";
import type { PackedRows } from "../packed-rows.ts";
import type { FloorPlan } from "./floor-plan.ts";
import type { UpAxis } from "./geometry.ts";
import type { MappedObject } from "./objects.ts";
import type { Shelves } from "./shelf.ts";
import type { Detection, Viewpoint } from "./viewpoint.ts";

export const SPATIAL_KINDS = ["objects", "library", "occupancy", "latent"] as const;
export type SpatialKind = (typeof SPATIAL_KINDS)[number];

/** All that was perceived of one posed keyframe. */
export interface Observation {
  keyframeId: string;
  timeMs: number;
  viewpoint: Viewpoint;
  /** Undefined if the detector did not run, which is not the same as finding nothing. */
  detections: readonly Detection[] | undefined;
  /** One search vector for each of `REGIONS`. A hurried keyframe has only the first few. */
  looks: readonly Float32Array[];
  /** A hurried keyframe has none. */
  tokens: VisualTokens | undefined;
}

/** A view that a memory can show again. */
export interface RememberedView extends Pick<Observation, "keyframeId" | "timeMs"> {
  /** Set if the memory has only these of its search vectors. */
  looks?: PackedRows;
  /** Set if the memory has only this much of its picture. */
  remains?: () => VisualTokens;
}

export interface SpatialMemory {
  /** One with an earlier date does not replace a later one. It is synchronous, so that it can run inside a commit. */
  add(observation: Observation): void;
  views(): RememberedView[];
  /** One memory knows things, and one the floor. */
  objects?(): MappedObject[];
  floorPlan?(): FloorPlan;
}

/** One world frame's map. */
export interface MapInfo {
  frame: string;
  up: UpAxis;
  /** Of its newest view. */
  newestMs: number;
}

export interface MapReader {
  /** The map of a frame, or else the one last added to. Undefined if it had no view by `untilMs`. */
  mapInfo(untilMs: number, frame?: string): MapInfo | undefined;
  /** The shelves of these memories as they stood at `untilMs`. They must only be read. */
  shelvesAt(map: MapInfo, untilMs: number, kinds: readonly SpatialKind[]): Promise<Shelves>;
  /** Undefined if the keyframe has no pose. */
  viewpoint(keyframeId: string): Viewpoint | undefined;
  detections(keyframeId: string): Detection[] | undefined;
  /** As `Observation.looks`. Undefined until the keyframe has been mapped. */
  regionVectors(keyframeId: string): PackedRows | undefined;
}
