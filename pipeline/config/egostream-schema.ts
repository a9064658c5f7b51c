/** The config files of the EgoStream benchmark, with the defaults that its code gives them. */
import { z } from "zod";
import type { Scorer } from "../../native/stream-policy.ts";
import { oneOf, onlyKeys } from "./faults.ts";

const MAX_COUNT: number = 100_000_000;
/** Switched-off steps count here, but not against a policy's own limit. */
const MAX_LISTED_STEPS: number = 64;

const SCORER_NAMES = {
  adiacent_cosine: "cosine",
  adjacent_cosine: "cosine",
  pseudo_attn: "pseudo-attention",
  pseudo_attention: "pseudo-attention",
  value_norm: "value-norm",
  van_l2: "value-norm",
  sink_cross_attention: "sink-attention",
  sink_guided_attention: "sink-attention",
  sys_prompt_cross_attention: "sink-attention",
  streammem_attention: "sink-attention",
} as const satisfies Record<string, Scorer>;

function anyCase<Output>(schema: z.ZodType<Output>): z.ZodType<Output> {
  return z.preprocess((value) => (typeof value === "string" ? value.trim().toLowerCase() : value), schema);
}

/** Keys that have no meaning here. They are listed so that a misspelt key is not passed over too. */
function ignored(...keys: string[]): Record<never, never> {
  return Object.fromEntries(keys.map((key) => [key, z.unknown().optional()]));
}

const count = z.int().min(0).max(MAX_COUNT);
const size = count.min(1);
const fraction = z.number().min(0).max(1);
const off = z.boolean().default(false);
const pooling = anyCase(oneOf("pooling", ["mean", "max"])).default("mean");
const bits = z.literal(8, "only 8 bits are supported").nullish();
const scorer = anyCase(
  oneOf("scorer", Object.keys(SCORER_NAMES) as (keyof typeof SCORER_NAMES)[]).transform(
    (name): Scorer => SCORER_NAMES[name],
  ),
).default("cosine");

const params = onlyKeys({
  min_len: count.default(2),
  remove_pct: fraction.nullish(),
  remove_tokens: count.nullish(),
  reduction: pooling,
  quantize: z.boolean().nullish(),
  bits,
  quant_bits: bits,
  ...ignored("chunk_size", "q_chunk_size", "min_keep_per_frame", "scope", "max_tokens"),
  ...ignored("scheme", "quant_scheme"),
}).prefault({});

const stepKeys = { enabled: z.boolean().default(true), params, ...ignored("name") };

const step = z.preprocess(
  (value) => {
    const domain = (value as { domain?: unknown } | null)?.domain;
    return typeof domain === "string" ? { ...(value as object), domain: domain.trim().toLowerCase() } : value;
  },
  z.looseObject({ domain: oneOf("domain", ["cleanup", "intra", "inter", "storage"]) }).pipe(
    z.discriminatedUnion("domain", [
      onlyKeys({ domain: z.literal("cleanup"), ...stepKeys, ...ignored("scorer", "reducer") }),
      onlyKeys({
        domain: z.literal("intra"),
        scorer,
        reducer: anyCase(oneOf("reducer", ["drop", "merge"])).default("drop"),
        ...stepKeys,
      }),
      onlyKeys({
        domain: z.literal("inter"),
        scorer,
        reducer: anyCase(oneOf("inter-frame reducer", ["drop"])).optional(),
        ...stepKeys,
      }),
      onlyKeys({
        domain: z.literal("storage"),
        reducer: anyCase(oneOf("storage reducer", ["offload"])).optional(),
        ...stepKeys,
        ...ignored("scorer"),
      }),
    ]),
  ),
);

const cache = onlyKeys({
  type: oneOf("cache type", ["FlexibleCache"]).optional(),
  mutable_token_size: size.default(4096),
  use_sliding_window: z.literal(true, "expected true: the stream always has a budget").optional(),
  frame_aware_ingestion: off,
  use_sink_tokens: off,
  sink_sys_prompt: z.boolean().default(true),
  size_sink_tokens: count.default(100),
  use_hat_tokens: off,
  hat_category: oneOf("category", ["frames", "tokens"]).default("tokens"),
  hat_num_frames: count.default(1),
  size_hat_tokens: count.default(0),
  HAT_SIZE: count.optional(),
  use_similarity: z.boolean().optional(),
  similarity_merge: off,
  similarity_keep_old: off,
  intra_frame_pruning: off,
  inter_frame_pruning: off,
  index_strategy: scorer,
  intra_remove_pct: fraction.nullish(),
  sink_cross_attn_reduction: pooling,
  cleanup_min_frame_len: count.default(2),
  pruning_pipeline: z.array(step).max(MAX_LISTED_STEPS).nullish(),
  enable_disk_offload: z.boolean().optional(),
  offload_quantize: off,
  offload_quant_bits: bits,
  molmo2_image_seq_length: size.optional(),
  retrieve: onlyKeys({
    enabled: off,
    method: anyCase(oneOf("method", ["rekv"])).optional(),
    top_k_tokens: size.nullish(),
    block_size_frames: size.default(1),
    include_live_mutable: z.boolean().default(true),
    ...ignored("max_offloaded_chunks"),
  }).nullish(),
  adakv: onlyKeys({
    enabled: off,
    total_budget: size.nullish(),
    observation_window: size.default(32),
    kernel_size: size.default(7),
    floor_alpha: fraction.default(0.2),
    pooling: anyCase(oneOf("pooling", ["maxpool"])).optional(),
    gqa_reduction: anyCase(oneOf("reduction", ["mean"])).optional(),
    ...ignored("importance_source", "min_budget_per_kv_head", "attention_backend", "compatibility_mode"),
    ...ignored("log_every_reductions"),
  }).nullish(),
  stc_pruner: onlyKeys({
    enabled: off,
    pruning_ratio: fraction.lt(1).default(0.75),
    alpha: fraction.default(0.5),
    history_window: count.default(0),
    tokens_per_frame: size.nullish(),
    min_tokens_per_frame: size.default(1),
    ...ignored("implementation", "first_frame_temporal_anchor", "score_dtype", "log_every_batches"),
  }).nullish(),
  ...ignored("MAX_FRAMES_TO_PROCESS", "debug_cache_layout", "debug_tracking"),
  ...ignored("intra_chunk_size", "inter_chunk_size", "intra_min_keep_per_frame"),
  ...ignored("sink_guidance_max_tokens", "sink_guidance_q_chunk_size"),
  ...ignored("offload_dir", "offload_min_tokens", "offload_empty_cache", "offload_quant_scheme"),
});

const windowFrames = z.int().min(-MAX_COUNT).max(MAX_COUNT).nullish();

export const egoStreamSchema = z.object({
  cache,
  video_processing: z
    .object({
      dimention_sw: windowFrames,
      dimension_sw: windowFrames,
      target_resolution: z.tuple([size, size]).nullish(),
    })
    .nullish(),
});

export type EgoStreamConfig = z.output<typeof egoStreamSchema>;
export type EgoStreamCache = EgoStreamConfig["cache"];
export type EgoStreamStep = z.output<typeof step>;
