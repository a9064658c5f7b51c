/** Turns an EgoStream config into the policy that its code would run. */

import type { InputPruning, Retrieval } from "../../operators/retain/policy.ts";
import { isRecord } from "../is-record.ts";
import { FRAME_TOKENS, protectedTokens } from "./budget.ts";
import {
  type EgoStreamCache,
  type EgoStreamConfig,
  type EgoStreamStep,
  egoStreamSchema,
} from "./egostream-schema.ts";
import { blaming, parseOrRefuse } from "./faults.ts";
import { type PolicyFields, parsePolicyFields } from "./policy-schema.ts";
import type { Section } from "./settings-file.ts";

/** What EgoStream's token counts are measured against. */
interface Scale {
  frameTokens: number;
  windowTokens: number;
  mutableTokens: number;
}

const WINDOW_FRAMES: number = 16;
const RESOLUTION_PX: readonly [number, number] = [896, 512];
/** Qwen3-VL makes one token of each square this wide. */
const TOKEN_EDGE_PX: number = 32;
/** About the length of our opening prompt. */
const PROMPT_TOKENS: number = 32;

export function isEgoStreamConfig(content: Section): boolean {
  return isRecord(content.cache);
}

export function fromEgoStream(content: Section): { fields: PolicyFields; budgetTokens: number } {
  const config = parseOrRefuse(egoStreamSchema, content);
  const { cache } = config;
  const scale = scaleOf(config);
  const steps = stepsOf(cache, scale);
  const byFrames = tracksFrames(cache) || (Boolean(cache.pruning_pipeline) && steps.length > 0);
  const sink = cache.sink_sys_prompt ? "prompt" : cache.size_sink_tokens;
  const fields = blaming("cache, read as a policy", () =>
    parsePolicyFields({
      sink: cache.use_sink_tokens ? sink : 0,
      recentFrames: recentFramesOf(cache, byFrames, scale),
      keepText: byFrames ? "none" : "all",
      prune: pruningOf(cache, scale),
      steps,
      retrieve: retrievalOf(cache, scale),
    }),
  );
  return { fields, budgetTokens: scale.mutableTokens + protectedTokens(fields, PROMPT_TOKENS, FRAME_TOKENS) };
}

function scaleOf({ cache, video_processing: video }: EgoStreamConfig): Scale {
  const [widthPx, heightPx] = video?.target_resolution ?? RESOLUTION_PX;
  const squares = (edgePx: number): number => Math.max(1, Math.round(edgePx / TOKEN_EDGE_PX));
  const frameTokens = cache.molmo2_image_seq_length ?? squares(widthPx) * squares(heightPx);
  const windowFrames = video?.dimention_sw ?? video?.dimension_sw ?? 0;
  return {
    frameTokens,
    windowTokens: frameTokens * (windowFrames > 0 ? windowFrames : WINDOW_FRAMES),
    mutableTokens: (cache.adakv?.enabled && cache.adakv.total_budget) || cache.mutable_token_size,
  };
}

/** Only then does EgoStream delete the text around its frames, or count its hat in frames. */
function tracksFrames(cache: EgoStreamCache): boolean {
  return [
    cache.frame_aware_ingestion,
    cache.intra_frame_pruning,
    cache.inter_frame_pruning,
    cache.adakv?.enabled,
    cache.stc_pruner?.enabled,
  ].includes(true);
}

function recentFramesOf(cache: EgoStreamCache, byFrames: boolean, { frameTokens }: Scale): number {
  if (!cache.use_hat_tokens) return 0;
  if (byFrames && cache.hat_category === "frames") return cache.hat_num_frames;
  return Math.ceil((cache.HAT_SIZE ?? cache.size_hat_tokens) / frameTokens);
}

function pruningOf({ stc_pruner: stc }: EgoStreamCache, { frameTokens }: Scale): InputPruning | null {
  if (!stc?.enabled) return null;
  const wanted = stc.tokens_per_frame ? stc.tokens_per_frame / frameTokens : 1 - stc.pruning_ratio;
  const keepShare = Math.min(1, Math.max(wanted, stc.min_tokens_per_frame / frameTokens));
  return {
    // 1 - 0.9 is not quite 0.1.
    keepShare: Number(keepShare.toPrecision(6)),
    temporalWeight: stc.alpha,
    historyFrames: stc.history_window || null,
  };
}

function retrievalOf({ retrieve }: EgoStreamCache, { mutableTokens }: Scale): Retrieval | null {
  if (!retrieve?.enabled) return null;
  return {
    by: "keys",
    // One that is the whole mutable region follows it when the budget is overridden.
    maxTokens: retrieve.top_k_tokens === mutableTokens ? null : (retrieve.top_k_tokens ?? null),
    blockFrames: retrieve.block_size_frames,
    includeLive: retrieve.include_live_mutable,
    margin: null,
    keepRecent: true,
  };
}

/** The steps as a user would write them. `parsePolicyFields` completes and checks them. */
function stepsOf(cache: EgoStreamCache, scale: Scale): Section[] {
  const { pruning_pipeline: pipeline, adakv } = cache;
  const steps = pipeline
    ? pipeline.filter((step) => isSwitchedOn(step, cache)).map((step) => listedStep(step, cache, scale))
    : stepsFromBooleans(cache, scale);
  if (adakv?.enabled) {
    const { observation_window: observedTokens, kernel_size: kernelTokens, floor_alpha: floorShare } = adakv;
    steps.push({ kind: "heads", observedTokens, kernelTokens, floorShare });
  }
  return steps.filter(({ share }) => share !== 0);
}

/** EgoStream skips a listed step whose switch is merely absent. Whoever lists a step wants it, so we run it. */
function isSwitchedOn({ domain, enabled }: EgoStreamStep, cache: EgoStreamCache): boolean {
  return enabled && (domain === "storage" ? cache.enable_disk_offload : cache.use_similarity) !== false;
}

function listedStep(step: EgoStreamStep, cache: EgoStreamCache, scale: Scale): Section {
  const { params } = step;
  const share = shareOf(params.remove_pct, params.remove_tokens, scale);
  switch (step.domain) {
    case "cleanup":
      return { kind: "cleanup", maxTokens: params.min_len };
    case "intra": {
      const { scorer, reducer } = step;
      const keepOld = cache.similarity_keep_old;
      return { kind: "intra", scorer, reducer, share, keepOld, sinkPool: params.reduction };
    }
    case "inter":
      return { kind: "inter", scorer: step.scorer, share };
    case "storage":
      return { kind: "offload", int8: params.quantize ?? cache.offload_quantize };
  }
}

function stepsFromBooleans(cache: EgoStreamCache, scale: Scale): Section[] {
  if (!cache.use_similarity) return [];
  const { index_strategy: scorer } = cache;
  const cleanup = { kind: "cleanup", maxTokens: cache.cleanup_min_frame_len };
  const intra = {
    kind: "intra",
    scorer,
    reducer: cache.similarity_merge && scorer !== "sink-attention" ? "merge" : "drop",
    keepOld: cache.similarity_keep_old,
    sinkPool: cache.sink_cross_attn_reduction,
  };
  // EgoStream then pairs neighbours across the whole cache. Pairs within frames are the nearest that we have.
  if (!tracksFrames(cache)) return [intra];
  const share = shareOf(cache.intra_remove_pct, null, scale);
  return [
    cleanup,
    ...(cache.intra_frame_pruning ? [{ ...intra, share }, cleanup] : []),
    ...(cache.inter_frame_pruning ? [{ kind: "inter", scorer }, cleanup] : []),
  ];
}

/**
 * EgoStream's steps take a fraction of a cache that is a whole window over budget. Ours run after every
 * frame, where that fraction would let the first step do everything, so they take the same share of the excess.
 */
function shareOf(
  cacheFraction: number | null | undefined,
  tokens: number | null | undefined,
  { mutableTokens, windowTokens }: Scale,
): number {
  const removedTokens = tokens ?? (cacheFraction ?? 1) * (mutableTokens + windowTokens);
  if (cacheFraction === 0 || removedTokens === 0) return 0;
  return Math.min(1, Math.max(0.01, Math.round((100 * removedTokens) / windowTokens) / 100));
}
