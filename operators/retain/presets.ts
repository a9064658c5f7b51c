import type {
  CleanupStep,
  HeadsStep,
  InterStep,
  IntraStep,
  OffloadStep,
  PairScorer,
  PolicyStep,
  Scorer,
} from "../../native/index.ts";
import type { InputPruning, Policy, Retrieval } from "./policy.ts";

export interface Preset extends Policy {
  /** Its row in Table 4 of the EgoStream paper. */
  row: number | null;
  summary: string;
  /** The method that it adapts. */
  after: string | null;
}

export const DEFAULT_POLICY: string = "episodic";
export const DEFAULT_BUDGET_TOKENS: number = 1024;

/** The values that the presets start from, and that a user's policy gets for what it leaves out. */
export const BASE_POLICY: Omit<Policy, "name"> = {
  sink: "prompt",
  recentFrames: 2,
  keepText: "none",
  frameContext: "cache",
  prune: null,
  steps: [],
  retrieve: null,
};
export const BASE_PRUNING: InputPruning = { keepShare: 0.25, temporalWeight: 0.5, historyFrames: null };
export const BASE_RETRIEVAL: Retrieval = {
  by: "keys",
  maxTokens: null,
  margin: null,
  blockFrames: 1,
  includeLive: true,
  keepRecent: true,
};
export const BASE_HEADS: HeadsStep = {
  kind: "heads",
  observedTokens: 32,
  kernelTokens: 7,
  floorShare: 0.2,
  maxHeadRatio: 2,
};

// EgoStream takes 10% and 15% of a cache that is 16 frames over budget. These are the same parts of its excess.
const INTRA_SHARE: number = 0.21;
const INTER_SHARE: number = 0.32;

function cleanup(maxTokens: number = 2): CleanupStep {
  return { kind: "cleanup", maxTokens };
}

function intra(scorer: Scorer, share: number = 1): IntraStep {
  return { kind: "intra", scorer, reducer: "drop", share, keepOld: false, sinkPool: "mean" };
}

function merge(scorer: PairScorer, share: number = 1): IntraStep {
  return { ...intra(scorer, share), reducer: "merge" };
}

function inter(scorer: PairScorer, share: number = 1): InterStep {
  return { kind: "inter", scorer, share };
}

function offload(int8: boolean): OffloadStep {
  return { kind: "offload", int8 };
}

function alone(step: PolicyStep): PolicyStep[] {
  return [cleanup(), step, cleanup()];
}

function combined(within: Scorer, between: PairScorer, midCleanupTokens: number): PolicyStep[] {
  return [
    cleanup(),
    intra(within, INTRA_SHARE),
    cleanup(midCleanupTokens),
    inter(between, INTER_SHARE),
    cleanup(),
  ];
}

function preset(
  row: number | null,
  name: string,
  after: string | null,
  summary: string,
  fields: Partial<Policy>,
): Preset {
  return { name, row, summary, after, ...BASE_POLICY, ...fields };
}

export const PRESETS: readonly Preset[] = [
  preset(1, "fifo", null, "Drops the oldest tokens, the prompt too", {
    sink: 0,
    recentFrames: 0,
    keepText: "all",
  }),
  preset(2, "fifo-sink", "StreamingVLM", "Drops the oldest tokens, but keeps the prompt", {
    recentFrames: 0,
    keepText: "all",
  }),
  preset(3, "merge-pa", "CaM", "Merges neighbours in a frame, by pseudo-attention", {
    steps: alone(merge("pseudo-attention")),
  }),
  preset(4, "merge-cos", "CaM", "Merges neighbours in a frame, by cosine", {
    steps: alone(merge("cosine")),
  }),
  preset(5, "merge-pa-pa", null, "merge-pa, then inter-pa", {
    steps: [cleanup(), merge("pseudo-attention", INTRA_SHARE), inter("pseudo-attention", INTER_SHARE)],
  }),
  preset(6, "intra-cs", "StreamMem", "Thins each frame, by the sink's attention", {
    steps: alone(intra("sink-attention")),
  }),
  preset(7, "intra-vn", "InfiniPot-V", "Thins each frame, by value norm", {
    steps: alone(intra("value-norm")),
  }),
  preset(8, "vn-cos", "InfiniPot-V", "intra-vn, then inter-cos", {
    steps: combined("value-norm", "cosine", 1),
  }),
  preset(9, "pa-pa", "InfiniPot-V", "intra-pa, then inter-pa", {
    steps: combined("pseudo-attention", "pseudo-attention", 1),
  }),
  preset(10, "pa-cos", "StreamingTOM", "intra-pa, then inter-cos", {
    steps: combined("pseudo-attention", "cosine", 2),
  }),
  preset(11, "intra-cos", null, "Thins each frame, by cosine", { steps: alone(intra("cosine")) }),
  preset(12, "intra-pa", null, "Thins each frame, by pseudo-attention", {
    steps: alone(intra("pseudo-attention")),
  }),
  preset(13, "inter-pa", null, "Drops what the next frame repeats, by pseudo-attention", {
    steps: alone(inter("pseudo-attention")),
  }),
  preset(14, "inter-cos", null, "Drops what the next frame repeats, by cosine", {
    steps: alone(inter("cosine")),
  }),
  preset(15, "vn-pa", null, "intra-vn, then inter-pa", {
    steps: combined("value-norm", "pseudo-attention", 1),
  }),
  preset(16, "cs-pa", null, "intra-cs, then inter-pa", {
    steps: combined("sink-attention", "pseudo-attention", 1),
  }),
  preset(17, "pa-cos-no-recent", "StreamingTOM", "pa-cos, with no frames protected", {
    recentFrames: 0,
    steps: combined("pseudo-attention", "cosine", 2),
  }),
  preset(18, "ada-kv", "Ada-KV", "Each head keeps what it attends to, under its own budget", {
    steps: [BASE_HEADS],
  }),
  preset(19, "offload", "ReKV", "Moves old frames to disk, and recalls them for a question", {
    steps: [offload(false)],
    retrieve: BASE_RETRIEVAL,
  }),
  preset(20, "offload-int8", "ReKV", "offload, stored as int8", {
    steps: [offload(true)],
    retrieve: BASE_RETRIEVAL,
  }),
  preset(21, "pa-cos-offload-int8", "StreamingTOM", "One pass of pa-cos, then offload-int8", {
    steps: [intra("pseudo-attention", INTRA_SHARE), inter("cosine", INTER_SHARE), offload(true)],
    retrieve: { ...BASE_RETRIEVAL, blockFrames: 2 },
  }),
  preset(null, "stc", "STC", "Reads the most novel quarter of each frame, and drops the oldest", {
    prune: BASE_PRUNING,
  }),
  preset(null, "episodic", null, "Gives each frame tokens by its worth, and recalls by picture search", {
    recentFrames: 1,
    keepText: "borders",
    frameContext: "prompt",
    steps: [{ kind: "worth", minTokens: 24, share: 1 }],
    retrieve: { ...BASE_RETRIEVAL, by: "pictures", maxTokens: 256, margin: 0.03, keepRecent: false },
  }),
];
