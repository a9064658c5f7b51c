/** Seeded streams, and the steps and shapes that the stream cache's tests share. */
import {
  type CachePolicy,
  type FreshKv,
  type HeadsStep,
  type InterStep,
  type IntraStep,
  type KvBlock,
  type PairScorer,
  type PolicyStep,
  type Prefill,
  type Scorer,
  StreamCache,
  type StreamShape,
  TOKEN_KINDS,
} from "../../native/index.ts";
import { encode } from "./stream-reference-numbers.ts";

export const SHAPE: StreamShape = {
  layers: 2,
  kvHeads: 3,
  headDim: 4,
  bytesPerValue: 4,
  budgetTokens: 60,
  maxFrameTokens: 14,
  viewTokens: 40,
};
export const HEADS: HeadsStep = {
  kind: "heads",
  observedTokens: 4,
  kernelTokens: 3,
  floorShare: 0.2,
  maxHeadRatio: 2,
};
export const WORTH: PolicyStep = { kind: "worth", minTokens: 2, share: 1 };
export const OFFLOAD: PolicyStep = { kind: "offload", int8: true };

export function intra(scorer: Scorer, fields: Partial<IntraStep> = {}): IntraStep {
  return { kind: "intra", scorer, reducer: "drop", share: 1, keepOld: false, sinkPool: "mean", ...fields };
}

export function inter(scorer: PairScorer, share: number = 1): InterStep {
  return { kind: "inter", scorer, share };
}

export function policyOf(...steps: PolicyStep[]): CachePolicy {
  return { sinkTokens: 5, recentFrames: 2, steps };
}

/** "coarse" is full of ties and zero vectors; "extreme" reaches both ends of the number format. */
export type Texture = "smooth" | "coarse" | "extreme";

/** Makes an opening prompt of five tokens, then frames of uneven size with markers and passing tokens. */
export class Feed {
  readonly #shape: StreamShape;
  readonly #texture: Texture;
  #state: number;
  #frame: number | null = null;

  constructor(shape: StreamShape, seed: number = 1, texture: Texture = "smooth") {
    this.#shape = shape;
    this.#state = seed;
    this.#texture = texture;
  }

  fresh(tokens: number): FreshKv {
    const { layers, kvHeads, headDim, bytesPerValue } = this.#shape;
    const plane = (): Uint8Array =>
      encode(
        new Float32Array(tokens * kvHeads * headDim).map(() => this.#number()),
        bytesPerValue,
      );
    return { keys: Array.from({ length: layers }, plane), values: Array.from({ length: layers }, plane) };
  }

  /** For a cache with no view open. */
  next(cache: StreamCache): Prefill {
    const frame = this.#frame;
    this.#frame = (frame ?? -1) + 1 + this.#below(3);
    const kinds = frame === null ? new Uint8Array(5).fill(TOKEN_KINDS.marker) : this.#kinds();
    const columns = cache.slots + kinds.length;
    const weight = (): number => Math.abs(this.#number());
    return {
      ...this.fresh(kinds.length),
      frame,
      timeMs: 500 * (frame ?? 0),
      kinds,
      // Later heads draw more, so that their budgets differ.
      attention: Array.from({ length: this.#shape.layers }, () =>
        new Float32Array(this.#shape.kvHeads * columns).map((_, i) => weight() / (i < columns ? 2 : 1)),
      ),
      worths: new Float32Array(cache.frames().length + 1).map(() => Math.fround(weight()) || 1),
    };
  }

  fill(cache: StreamCache, prefills: number): KvBlock[] {
    return Array.from({ length: prefills }, () => cache.append(this.next(cache))).flat();
  }

  #kinds(): Uint8Array {
    const { passing, marker, visual } = TOKEN_KINDS;
    const most = this.#shape.maxFrameTokens;
    const kept = this.#below(4) === 0 ? this.#below(most + 1) : most;
    const kinds = Array.from({ length: kept }, () => (this.#below(6) === 0 ? marker : visual));
    return Uint8Array.from(kinds.flatMap((kind) => (this.#below(6) === 0 ? [passing, kind] : [kind])));
  }

  #number(): number {
    if (this.#texture === "coarse") return [0, 0, 0, 0, 0, 1][this.#below(6)]!;
    if (this.#texture === "smooth") return 4 * this.#uniform() - 2;
    const sizes = this.#shape.bytesPerValue === 2 ? [65_504, 2 ** -24, 1] : [3.4028234e38, 2 ** -149, 1];
    return sizes[this.#below(3)]! * [1, -1, this.#uniform()][this.#below(3)]!;
  }

  #below(limit: number): number {
    return Math.floor(this.#uniform() * limit);
  }

  #uniform(): number {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0;
    return this.#state / 2 ** 32;
  }
}

/** All that can be seen of a cache without changing it, copied. */
export function snapshot(cache: StreamCache, { layers, kvHeads }: StreamShape): unknown {
  const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString("hex");
  return {
    tokens: cache.tokens,
    frames: cache.frames(),
    layout: cache.layout(1),
    layers: Array.from({ length: layers }, (_, layer) => ({
      keys: hex(cache.keys(layer)),
      values: hex(cache.values(layer)),
      held: Array.from({ length: kvHeads }, (_, head) => cache.held(layer, head)),
    })),
  };
}

export function restoredCopy(cache: StreamCache, shape: StreamShape, policy: CachePolicy): StreamCache {
  const copy = new StreamCache(shape, policy);
  copy.restoreState(cache.saveState());
  for (let layer = 0; layer < shape.layers; layer++)
    copy.restoreLayer(layer, cache.keys(layer), cache.values(layer));
  return copy;
}
