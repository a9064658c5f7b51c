import { type AddonStreamCache, addon } from "./addon.ts";
import { planeStart } from "./planes.ts";
import type { CachePolicy } from "./stream-policy.ts";

export interface StreamShape {
  layers: number;
  kvHeads: number;
  headDim: number;
  /** 2 for fp16, 4 for fp32. */
  bytesPerValue: 2 | 4;
  /** Sink, mutable and recent tokens together. With per-head budgets it is the mean over a layer's heads. */
  budgetTokens: number;
  /** The most tokens that one frame keeps, up to 8,192. The budget must hold the sink and `recentFrames` of these. */
  maxFrameTokens: number;
  /** Spare slots, for a view's recalled blocks and its own tokens. */
  viewTokens: number;
}

/** What becomes of each token of a prefill. */
export const TOKEN_KINDS = {
  /** Read by the decoder, and not kept. */
  passing: 0,
  /** Text that is kept. No scorer sees it; it goes with its frame's last visual token, or by age. */
  marker: 1,
  visual: 2,
} as const;

/** For each layer, [tokens, kvHeads, headDim] finite numbers, as bytes or elements `bytesPerValue` wide. */
export interface FreshKv {
  keys: readonly ArrayBufferView[];
  values: readonly ArrayBufferView[];
}

export interface Prefill extends FreshKv {
  /** A whole number above every earlier one. Null for the opening prompt, which comes first and is never "recent". */
  frame: number | null;
  timeMs: number;
  /** One of TOKEN_KINDS for each token, of which there are at most 65,536. */
  kinds: Uint8Array;
  /**
   * For a `heads` step, once the budget is passed. For each layer, [kvHeads, slots + tokens]: the attention
   * that the observed queries gave each. The slots are those without a view.
   */
  attention?: readonly Float32Array[] | undefined;
  /** For a `worth` step: a positive number for each of `frames()` as they were before this call, then this frame's. */
  worths?: Float32Array | undefined;
}

const REGIONS = ["sink", "mutable", "recent"] as const;
const FRAME_COLUMNS: number = 4;

export interface HeldFrame {
  frame: number;
  timeMs: number;
  /** Markers included. With per-head budgets, the mean over all heads, rounded up. */
  tokens: number;
  /** A frame that is partly in the sink counts as "sink". */
  region: (typeof REGIONS)[number];
}

/** A frame that has left the cache, and that a view can bring back. */
export interface KvBlock {
  frame: number;
  timeMs: number;
  tokens: number;
  /** The sum of its visual tokens' layer-0 keys, each of length 1: [kvHeads * headDim]. */
  keySum: Float32Array;
  /** Says its own shape and precision. */
  bytes: Uint8Array;
}

/** What the decoder needs beside the keys and values. Each list has one entry for all layers, or one for each. */
export interface SlotLayout {
  /** [slots + newTokens, kvHeads]. The new tokens' part is zero, for the caller to fill. */
  positions: Int32Array[];
  /** [biasRows, slots + newTokens]: -30,000 for a slot that must not be seen, else 0. */
  biases: Float32Array[];
  /** 1, or kvHeads. */
  biasRows: number;
  nextPosition: number;
}

/** One head's tokens in time order. */
export interface HeldTokens {
  slots: Int32Array;
  /** -1 for the opening prompt. */
  frames: Float64Array;
  /** Each token's place in its prefill. */
  places: Int32Array;
  positions: Int32Array;
}

/**
 * The KV cache of an endless stream under a token budget, allocated once. Slots are in no order: an
 * evicted token's slot is filled from the end, so a step moves only as many tokens as it evicts. Keys are
 * unrotated, and `layout` numbers them from 0 in time order. A call that throws changes nothing.
 */
export class StreamCache {
  readonly #cache: AddonStreamCache;

  constructor(shape: StreamShape, policy: CachePolicy) {
    this.#cache = new addon.StreamCache(shape, policy);
  }

  /** The slots that the decoder reads, an open view's included. */
  get slots(): number {
    return this.#cache.slots();
  }

  /** Tokens held, without a view's. With per-head budgets, the mean over all heads, rounded up. */
  get tokens(): number {
    return this.#cache.tokens();
  }

  /** The live memory, [slots, kvHeads, headDim], not a copy. */
  keys(layer: number): Uint8Array {
    return planeStart(this.#cache.keyPlanes, layer, this.#cache.liveBytes());
  }

  values(layer: number): Uint8Array {
    return planeStart(this.#cache.valuePlanes, layer, this.#cache.liveBytes());
  }

  /** For at most 65,536 new tokens. */
  layout(newTokens: number): SlotLayout {
    return this.#cache.layout(newTokens);
  }

  /** Closes any view, adds the kept tokens, and runs the policy. Gives what an `offload` step handed over. */
  append({ keys, values, frame, timeMs, kinds, attention, worths }: Prefill): KvBlock[] {
    return this.#cache.append(keys, values, frame, timeMs, kinds, attention, worths);
  }

  /** The frames that any head still holds, oldest first, without the opening prompt. */
  frames(): HeldFrame[] {
    const table = this.#cache.frames();
    return Array.from({ length: table.length / FRAME_COLUMNS }, (_, row) => {
      const cell = (column: number): number => table[row * FRAME_COLUMNS + column] as number;
      return {
        frame: cell(0),
        timeMs: cell(1),
        tokens: cell(2),
        region: REGIONS[cell(3)] as HeldFrame["region"],
      };
    });
  }

  /** `keySum` of each of `frames()`, end to end. Not for per-head budgets. */
  keySums(): Float32Array {
    return this.#cache.keySums();
  }

  /** As if no view were open. */
  held(layer: number = 0, head: number = 0): HeldTokens {
    return this.#cache.held(layer, head);
  }

  /**
   * Starts a view, in place of any other. It shows the sink, the opening prompt, and these frames (all if
   * undefined) with the blocks among them in frame order, numbered without gaps. Per-head budgets take no blocks.
   * A frame that is not held is ignored, and a block hides a held copy of its frame.
   */
  openView(frames?: readonly number[], blocks: readonly Uint8Array[] = []): void {
    this.#cache.openView(frames, blocks);
  }

  /** Adds a question's own tokens after all that the view shows. Throws if the spare slots run out. */
  extendView({ keys, values }: FreshKv): void {
    this.#cache.extendView(keys, values);
  }

  /** Rewinds to this many of the view's own tokens. */
  truncateView(ownTokens: number): void {
    this.#cache.truncateView(ownTokens);
  }

  /** The cache is then exactly as it was before the view. */
  closeView(): void {
    this.#cache.closeView();
  }

  /** Closes any view, and gives everything but the keys and values. It is stored, so it carries a version. */
  saveState(): Uint8Array {
    return this.#cache.saveState();
  }

  /** For a new cache of the same shape and policy. Follow it with `restoreLayer` for each layer. Damage is refused. */
  restoreState(state: Uint8Array): void {
    this.#cache.restoreState(state);
  }

  restoreLayer(layer: number, keys: Uint8Array, values: Uint8Array): void {
    this.#cache.restoreLayer(layer, keys, values);
  }

  /**
   * Empties the cache and gives its RAM back at once, without waiting for the garbage collector.
   * After it, `slots` and `tokens` are 0, `closeView` and `release` do nothing, and the rest throw.
   */
  release(): void {
    this.#cache.release();
  }
}
