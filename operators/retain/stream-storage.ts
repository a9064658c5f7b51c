/** What the stream needs from the store. */
import type { KvBlock } from "../../native/index.ts";
import type { Policy } from "./policy.ts";
import type { PruningHistory } from "./prune-input.ts";
import type { CacheLayer } from "./stream-decoder.ts";
import type { FrameNote } from "./stream-frame.ts";

/** Enough to rank an offloaded frame without reading its block. */
export interface ShelvedFrame extends Pick<KvBlock, "frame" | "tokens" | "keySum"> {
  keyframeId: string;
  looks: Float32Array[];
}

/** Where offloaded frames go. */
export interface Shelf {
  /** Then deletes the oldest blocks until they fit in `maxBytes`. */
  put(frames: readonly (ShelvedFrame & Pick<KvBlock, "bytes">)[], maxBytes: number): Promise<void>;
  /** Oldest first. */
  index(): Iterable<ShelvedFrame>;
  block(frame: number): Uint8Array | undefined;
  bytes(): number;
}

export interface SavedStream {
  /** Which weights, in which precision, made the cache. */
  model: string;
  policy: Policy;
  budgetTokens: number;
  nextFrame: number;
  latestMs: number;
  /** Of the frames in the cache. */
  notes: (FrameNote & { frame: number })[];
  pruning: PruningHistory;
  state: Uint8Array;
  layers: number;
}

/** It stays whole while it is open, whatever a writer does. */
export interface OpenSave extends Disposable {
  saved: SavedStream;
  layer(layer: number): CacheLayer;
}

export interface StreamStorage extends Shelf {
  openSave(): OpenSave | undefined;
  /** The last save stands until this one is whole. */
  save(saved: SavedStream, layerAt: (layer: number) => Promise<CacheLayer>): Promise<void>;
  /** Deletes the save and every offloaded frame. */
  clear(): Promise<void>;
}
