import { expect, test } from "vitest";
import { PRESETS } from "../../../operators/retain/presets.ts";
import { loadConfig } from "../../../pipeline/config/load.ts";
import { resolvePolicy } from "../../../pipeline/config/policy.ts";
import { saved, wanted } from "./harness.ts";

const COS = "adiacent_cosine";
const PA = "pseudo_attn";
const VN = "value_norm";
const CS = "sink_cross_attention";

/** An EgoStream config at the paper's settings. */
function egoStream(cache: object, video: object = { dimention_sw: 16, target_resolution: [896, 512] }) {
  return {
    paths: { output_dir: "results" },
    model: { model_id: "some/model" },
    generation: { temperature: 0.01 },
    video_processing: { fps_to_process: 1, ...video },
    verbose: true,
    cache: {
      type: "FlexibleCache",
      MAX_FRAMES_TO_PROCESS: 1000,
      mutable_token_size: 8192,
      use_sink_tokens: true,
      size_sink_tokens: 400,
      use_hat_tokens: true,
      hat_category: "frames",
      hat_num_frames: 2,
      size_hat_tokens: 400,
      ...cache,
    },
  };
}

const policyOf = (cache: object, video?: object) => resolvePolicy(egoStream(cache, video)).policy;
const within = (scorer: string, merge = false) => ({
  use_similarity: true,
  intra_frame_pruning: true,
  similarity_merge: merge,
  index_strategy: scorer,
  intra_chunk_size: 8,
});
const between = (scorer: string) => ({
  use_similarity: true,
  inter_frame_pruning: true,
  index_strategy: scorer,
});
const cleanup = (min_len = 2) => ({ domain: "cleanup", reducer: "remove_small_frames", params: { min_len } });
const intra = (scorer: string, reducer = "drop", params: object = { remove_pct: 0.1, chunk_size: 8 }) => ({
  name: "within",
  domain: "intra",
  scorer,
  reducer,
  params,
});
const inter = (scorer: string) => ({
  domain: "inter",
  scorer,
  reducer: "drop",
  params: { remove_pct: 0.15 },
});
const storage = (params = {}) => ({ domain: "storage", scorer: "none", reducer: "offload", params });
const listed = (...pruning_pipeline: object[]) => ({
  use_similarity: true,
  intra_frame_pruning: true,
  inter_frame_pruning: true,
  pruning_pipeline,
});
const both = (first: string, second: string, minLen: number) =>
  listed(cleanup(), intra(first), cleanup(minLen), inter(second), cleanup());
const disk = (block_size_frames: number) => ({
  enable_disk_offload: true,
  offload_dir: "kv",
  retrieve: {
    enabled: true,
    method: "rekv",
    top_k_tokens: 8192,
    block_size_frames,
    max_offloaded_chunks: null,
  },
});
const int8 = storage({ scope: "left_excess", quantize: true, bits: 8, scheme: "per_tensor" });

const ROWS = [
  { use_sink_tokens: false, use_hat_tokens: false, use_similarity: false },
  { use_hat_tokens: false, use_similarity: false },
  within(PA, true),
  within(COS, true),
  listed(cleanup(), intra(PA, "merge"), inter(PA)),
  { ...within(CS), sink_cross_attn_reduction: "mean", sink_guidance_max_tokens: 400 },
  within(VN),
  both(VN, COS, 1),
  both(PA, PA, 1),
  both(PA, COS, 2),
  within(COS),
  within(PA),
  between(PA),
  between(COS),
  both(VN, PA, 1),
  both(CS, PA, 1),
  { ...both(PA, COS, 2), use_hat_tokens: false },
  { use_similarity: false, retrieve: { enabled: false }, adakv: { enabled: true, pooling: "maxpool" } },
  { use_similarity: false, pruning_pipeline: [storage()], ...disk(1) },
  { use_similarity: false, pruning_pipeline: [int8], ...disk(1) },
  { ...listed(intra(PA), inter(COS), int8), ...disk(2) },
];

test.each(ROWS.map((cache, place) => [place + 1, cache] as const))(
  "row %i gives its preset",
  (row, cache) => {
    const { name } = PRESETS.find((preset) => preset.row === row)!;
    expect(policyOf(cache)).toEqual(resolvePolicy(name).policy);
  },
);

test("STC gives its preset, and its options carry over", () => {
  const stc = (options: object) =>
    policyOf({
      frame_aware_ingestion: true,
      pruning_pipeline: [],
      stc_pruner: { enabled: true, ...options },
    });
  expect(stc({ pruning_ratio: 0.75, history_window: 0, tokens_per_frame: null })).toEqual(
    resolvePolicy("stc").policy,
  );
  expect(stc({ pruning_ratio: 0.9, alpha: 1, history_window: 8 }).prune).toEqual({
    keepShare: 0.1,
    temporalWeight: 1,
    historyFrames: 8,
  });
  expect(stc({ tokens_per_frame: 224 }).prune?.keepShare).toBe(0.5);
});

test("the file works as --policy and as --config, and an explicit budget wins over its own", () => {
  const path = saved("run.json", egoStream({ ...within(COS), hat_num_frames: 3 }));
  expect(wanted({ policy: path })).toMatchObject({
    policy: { name: "run" },
    budgetTokens: 8192 + 32 + 3 * 64,
  });
  expect(wanted({ config: path })).toEqual(wanted({ policy: path }));
  expect(wanted({ config: path, budget: 600 }).budgetTokens).toBe(600);
  expect(() => wanted({ config: path, budget: 100 })).toThrow("at least 193");
  expect(wanted({ config: saved("run.conf", egoStream(within(COS))) }).policy?.name).toBe("intra-cos");
});

test("keys of ours that are added to the file count", () => {
  const path = saved("run.json", { ...egoStream({}), device: "robot", stream: { budgetTokens: 700 } });
  expect(loadConfig(path, [], {})).toMatchObject({
    device: "robot",
    stream: { policy: path, budgetTokens: 700 },
  });
});

test("a budget over the limit needs an explicit one", () => {
  const policy = saved("large.json", egoStream({ ...within(COS), mutable_token_size: 49_152 }));
  expect(() => wanted({ policy })).toThrow(/49312 tokens is over the limit of 30000.*--budget-tokens/);
  expect(wanted({ policy, budget: 2000 }).budgetTokens).toBe(2000);
});

test("the budget follows a fixed sink, and Ada-KV's own figure", () => {
  const budgetOf = (cache: object) =>
    resolvePolicy(egoStream({ use_hat_tokens: false, ...cache })).budgetTokens;
  expect(budgetOf({ use_sink_tokens: false })).toBe(8192);
  expect(budgetOf({ sink_sys_prompt: false })).toBe(8592);
  expect(budgetOf({ adakv: { enabled: true, total_budget: 1000 } })).toBe(1032);
  expect(budgetOf({ adakv: { enabled: false, total_budget: 1000 } })).toBe(8224);
});

test("misspelt keys and their right spellings read alike", () => {
  const misspelt = policyOf(listed(intra(COS)), { dimention_sw: 8 });
  expect(misspelt.steps).toMatchObject([{ scorer: "cosine", share: 0.33 }]);
  expect(policyOf(listed(intra("adjacent_cosine")), { dimension_sw: 8 })).toEqual(misspelt);
  expect(
    policyOf(listed({ ...intra("Adjacent_Cosine", "DROP"), domain: " Intra" }), { dimension_sw: 8 }),
  ).toEqual(misspelt);
});

test.each([
  [{}, [1]],
  [{ remove_pct: 0.5 }, [1]],
  [{ remove_pct: 0.001 }, [0.01]],
  [{ remove_pct: 0.1, remove_tokens: 3584 }, [0.5]],
  [{ remove_pct: 0 }, []],
  [{ remove_tokens: 0 }, []],
])("the params %j give the shares %j", (params, shares) => {
  expect(policyOf(listed(intra(COS, "drop", params))).steps).toMatchObject(
    shares.map((share) => ({ share })),
  );
});

test("a hat in tokens is rounded up to frames of theirs", () => {
  const hat = { ...within(COS), hat_category: "tokens", size_hat_tokens: 897 };
  expect(policyOf(hat).recentFrames).toBe(3);
  expect(policyOf(hat, { target_resolution: [320, 320] }).recentFrames).toBe(9);
  expect(policyOf({ ...hat, molmo2_image_seq_length: 576 }).recentFrames).toBe(2);
  expect(policyOf({ ...hat, HAT_SIZE: 448 }).recentFrames).toBe(1);
});

test("the booleans give the steps that EgoStream builds from them", () => {
  const options = { inter_frame_pruning: true, similarity_keep_old: true, intra_remove_pct: 0.1 };
  expect(policyOf({ ...within(PA, true), ...options, cleanup_min_frame_len: 1 }).steps).toMatchObject([
    { kind: "cleanup", maxTokens: 1 },
    { kind: "intra", reducer: "merge", share: 0.21, keepOld: true },
    { kind: "cleanup" },
    { kind: "inter", scorer: "pseudo-attention", share: 1 },
    { kind: "cleanup" },
  ]);
  expect(policyOf({ ...within(CS, true), sink_cross_attn_reduction: "max" }).steps[1]).toMatchObject({
    reducer: "drop",
    sinkPool: "max",
  });
  expect(policyOf({ ...within(COS), use_similarity: false })).toMatchObject({ steps: [], keepText: "none" });
  expect(policyOf({ use_similarity: true })).toMatchObject({ steps: [{ kind: "intra" }], keepText: "all" });
  expect(policyOf({ enable_disk_offload: true })).toMatchObject({
    steps: [],
    keepText: "all",
    recentFrames: 1,
  });
});

test("a listed step runs unless it is switched off", () => {
  const cache = {
    pruning_pipeline: [intra(COS), { ...inter(COS), enabled: false }, storage()],
    retrieve: { enabled: true, top_k_tokens: 900 },
  };
  expect(policyOf({ ...cache, offload_quantize: true })).toMatchObject({
    keepText: "none",
    steps: [{ kind: "intra" }, { kind: "offload", int8: true }],
    retrieve: { maxTokens: 900 },
  });
  expect(policyOf({ ...cache, use_similarity: false }).steps).toMatchObject([{ kind: "offload" }]);
  expect(policyOf({ ...cache, enable_disk_offload: false }).steps).toMatchObject([{ kind: "intra" }]);
});

test.each<[object, RegExp]>([
  [{ mutable_tokens: 5 }, /cache: unknown key "mutable_tokens"; .*mutable_token_size/],
  [{ mutable_token_size: 0 }, /cache.mutable_token_size: /],
  [{ use_sliding_window: false }, /always has a budget/],
  [within("luck"), /cache.index_strategy: unknown scorer "luck"; .*adjacent_cosine/],
  [listed({ domain: "outer" }), /pruning_pipeline\[0\].domain: unknown domain "outer"; .*storage/],
  [listed(intra(COS, "drop", { remove_pc: 0.1 })), /params: unknown key "remove_pc"/],
  [listed({ ...inter(COS), reducer: "merge" }), /reducer "merge"; expected one of drop/],
  [within(VN, true), /value-norm cannot merge/],
  [listed(storage()), /offload needs retrieve/],
  [{ ...listed(storage({ bits: 4 })), ...disk(1) }, /only 8 bits/],
  [{ ...within(COS), adakv: { enabled: true } }, /Ada-KV.*only step/],
  [{ adakv: { enabled: true, pooling: "avgpool" } }, /"avgpool"; expected one of maxpool/],
])("refuses the cache %j", (cache, message) => {
  const load = () => wanted({ config: saved("run.json", egoStream(cache)) });
  expect(load).toThrow(/run.json: cache/);
  expect(load).toThrow(message);
});
