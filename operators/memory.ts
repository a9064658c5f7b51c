/** What the operators need from the store. Times in ms are wall time; times in µs count from a recording's start. */
import type { RgbImage } from "../native/index.ts";
import type { VisualTokens } from "./models.ts";

export interface KeyframeRef {
  id: string;
  timeMs: number;
}

export interface MemoryEvent {
  id: string;
  camera: string;
  startMs: number;
  endMs: number;
  /** Empty until the event has been described. */
  text: string;
  /** In time order. */
  keyframes: KeyframeRef[];
  source: { file: string; startUs: number; endUs: number } | null;
}

/** One change to an event, as the reflex lane reports it. */
export interface EventUpdate {
  startUs: number;
  endUs: number;
  /** `novelty` is its cosine distance from the event's last keyframe, and 1 for the first. */
  keyframe?: { timeUs: number; image: RgbImage; novelty: number };
  /** Set once, when the event will get no more keyframes and so can be described. */
  sealed?: boolean;
}

export interface Match {
  eventId: string;
  score: number;
}

export interface PictureMatch extends Match {
  keyframeId: string;
}

/** Nothing after `untilMs` shows in a result, or bears on it. */
export interface MemoryReader {
  event(id: string, untilMs?: number): MemoryEvent | undefined;
  /** The same camera's event just before or just after. */
  neighbour(id: string, side: "before" | "after", untilMs: number): MemoryEvent | undefined;
  /** The newest events up to `toMs`, in time order. */
  timeline(query: { toMs: number; limit: number }): MemoryEvent[];
  searchPictures(query: Float32Array, limit: number, untilMs: number): Promise<PictureMatch[]>;
  searchTexts(
    query: Float32Array,
    limit: number,
    untilMs: number,
  ): Promise<{ matches: Match[]; searched: number }>;
  /** Newest first. */
  eventsWithWord(word: string, limit: number, untilMs: number): string[];
  keyframeImage(id: string): Promise<RgbImage>;
  visualTokens(id: string): VisualTokens | undefined;
  pictureVectors(id: string): Float32Array[] | undefined;
}

/** Most urgent first: a keyframe cannot be found until it is indexed, but can be seen when a question needs it. */
export const JOB_KINDS = ["index", "describe", "see"] as const;
export type JobKind = (typeof JOB_KINDS)[number];

export interface Job {
  kind: JobKind;
  /** An event to describe, or else a keyframe. */
  id: string;
  timeMs: number;
}

export interface Description {
  text: string;
  words: string[];
  vector: Float32Array;
}

/** Each save also takes its job off the queue, in the same commit. */
export interface MemoryWriter {
  /** The newest job of the most urgent kind. */
  nextJob(): Job | undefined;
  backlog(kind: JobKind): number;
  /** One vector for each view of the picture. It matches a query as well as its best view does. */
  savePictureVectors(keyframeId: string, vectors: readonly Float32Array[]): Promise<void>;
  saveVisualTokens(keyframeId: string, tokens: VisualTokens): Promise<void>;
  saveDescription(eventId: string, description: Description): Promise<void>;
  /** Leaves the job until the store is next opened for writing. */
  setAside(job: Job): Promise<void>;
}
