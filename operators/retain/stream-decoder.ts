/** What the stream needs from the model. Its cache stays beside the decoder. */
import type { HeldFrame, KvBlock } from "../../native/index.ts";
import type { LanguageModel, VisualTokens } from "../models.ts";
import type { Policy } from "./policy.ts";

export interface CacheUse {
  frames: HeldFrame[];
  tokens: number;
  /** The most that it has held, recalled blocks included: memory once used is kept. */
  ramBytes: number;
}

export interface StepTimes {
  prefillMs: number;
  policyMs: number;
}

export interface FrameInput {
  frame: number;
  timeMs: number;
  tokens: VisualTokens;
  /** Of each frame held, then of this one. */
  worths: Float32Array | undefined;
}

export interface CacheLayer {
  keys: Uint8Array;
  values: Uint8Array;
}

/**
 * Calls must not overlap, and none waits for its lane's turn. `generate` and `score` follow the frames of
 * the last `openView`, and leave the cache as it was.
 */
export interface StreamDecoder extends LanguageModel {
  use(): Promise<CacheUse>;
  add(input: FrameInput): Promise<CacheUse & StepTimes & { offloaded: KvBlock[] }>;
  /** The question's mean layer-0 key, of length 1, and the sum of each held frame's. */
  probe(question: string): Promise<{ questionKey: Float32Array; keySums: Float32Array[] }>;
  /** Shows these frames of the cache, or all, and these offloaded blocks. */
  openView(frames: readonly number[] | undefined, blocks: readonly Uint8Array[]): Promise<CacheUse>;
  saveState(): Promise<{ state: Uint8Array; layers: number }>;
  saveLayer(layer: number): Promise<CacheLayer>;
  restoreState(state: Uint8Array): Promise<void>;
  restoreLayer(layer: number, saved: CacheLayer): Promise<void>;
  close(): Promise<void>;
}

export interface StreamModel {
  /** The stream starts with its opening prompt read, unless it is about to be restored. */
  openStream(policy: Policy, budgetTokens: number, start: "prompt" | "empty"): Promise<StreamDecoder>;
}
