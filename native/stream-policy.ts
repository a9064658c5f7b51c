/** What the native policy stage can be told to do. docs/policies.md gives each formula and its authors. */

export const PAIR_SCORERS = ["cosine", "pseudo-attention"] as const;
export const SCORERS = [...PAIR_SCORERS, "value-norm", "sink-attention"] as const;
export type PairScorer = (typeof PAIR_SCORERS)[number];
export type Scorer = (typeof SCORERS)[number];

/** Drops the mutable frames that have at most this many visual tokens left. */
export interface CleanupStep {
  kind: "cleanup";
  maxTokens: number;
}

/** Thins frames by what each holds itself. */
export interface IntraStep {
  kind: "intra";
  scorer: Scorer;
  /** Only pair scorers can merge. */
  reducer: "drop" | "merge";
  /** Of the excess that the policy began with, the most that one pass of this step removes: above 0, to 1. */
  share: number;
  /** Pair scorers: the later token of a pair goes, not the earlier. */
  keepOld: boolean;
  /** sink-attention: how the sink's keys are pooled. */
  sinkPool: "mean" | "max";
}

/** Drops what the next frame shows again. */
export interface InterStep {
  kind: "inter";
  scorer: PairScorer;
  share: number;
}

/** Gives each frame tokens in proportion to its worth, and drops a frame whole rather than thin it below `minTokens`. */
export interface WorthStep {
  kind: "worth";
  minTokens: number;
  share: number;
}

/** Hands over the oldest mutable frames, whole, until the cache fits. It must be the last step. */
export interface OffloadStep {
  kind: "offload";
  int8: boolean;
}

/** Ada-KV: each layer's heads share out a budget by attention, and keep different tokens. It must be the only step. */
export interface HeadsStep {
  kind: "heads";
  /** How many of the newest frame's last visual tokens give their queries. The caller uses it. */
  observedTokens: number;
  /** The width of the max-pool; odd. */
  kernelTokens: number;
  /** The part of a head's budget that it gets whatever its attention: 0 to 1. */
  floorShare: number;
  /** No head holds more than this many times the mean head's mutable budget: 1 to 4. It sizes the allocation. */
  maxHeadRatio: number;
}

export type PolicyStep = CleanupStep | IntraStep | InterStep | WorthStep | OffloadStep | HeadsStep;

export interface CachePolicy {
  /** The first tokens ever kept, up to this many, are never evicted. */
  sinkTokens: number;
  /** Nor are the newest frames. */
  recentFrames: number;
  /** At most 16. They repeat until the cache fits or a pass changes nothing. Then the oldest tokens go. */
  steps: readonly PolicyStep[];
}
