import type { PolicyStep } from "../../native/index.ts";

/** STC: thins a frame's visual tokens before the decoder reads them. */
export interface InputPruning {
  keepShare: number;
  /** The weight of difference from earlier frames, against difference from the frame's own mean. */
  temporalWeight: number;
  /** How many earlier frames count; null for all. */
  historyFrames: number | null;
}

/** Which frames a question sees in place of the mutable region. */
export interface Retrieval {
  /** Layer-0 keys against the question's, or the picture search's vectors against its words. */
  by: "keys" | "pictures";
  /** Null for as many as the mutable region may hold. */
  maxTokens: number | null;
  /** A block whose cosine is further than this below the best is left out, even if it fits. Null for no limit. */
  margin: number | null;
  /** Neighbouring frames that are scored and taken together. */
  blockFrames: number;
  /** Whether frames still in the cache compete with those on disk. If not, the question does not see them. */
  includeLive: boolean;
  /** Whether the recent frames are always seen. If not, they compete too. */
  keepRecent: boolean;
}

/** All that decides what the stream keeps, apart from its budget. */
export interface Policy {
  name: string;
  /** The opening prompt, or a number of tokens from the start. */
  sink: "prompt" | number;
  recentFrames: number;
  /** The text around each picture that stays in the cache: none, the picture's border tokens, or its time too. */
  keepText: "none" | "borders" | "all";
  /** What the decoder sees as it reads a frame: the whole cache, or only the opening prompt. */
  frameContext: "cache" | "prompt";
  prune: InputPruning | null;
  steps: PolicyStep[];
  retrieve: Retrieval | null;
}

export interface StreamSettings {
  policy: Policy;
  /** Sink, mutable and recent tokens together. */
  budgetTokens: number;
  /** Past this, the oldest offloaded frames are deleted. */
  offloadBytes: number;
}

export const MAX_BUDGET_TOKENS: number = 30_000;

export function hasOffloadStep({ steps }: Pick<Policy, "steps">): boolean {
  return steps.some(({ kind }) => kind === "offload");
}
