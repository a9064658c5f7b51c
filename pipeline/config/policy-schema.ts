import { z } from "zod";
import { PAIR_SCORERS, type PolicyStep, SCORERS, type Scorer } from "../../native/stream-policy.ts";
import { hasOffloadStep, MAX_BUDGET_TOKENS, type Policy } from "../../operators/retain/policy.ts";
import { BASE_HEADS, BASE_POLICY, BASE_PRUNING, BASE_RETRIEVAL } from "../../operators/retain/presets.ts";
import { InputError } from "../errors.ts";
import { isRecord } from "../is-record.ts";
import { oneOf, onlyKeys, parseOrRefuse, unknownChoice } from "./faults.ts";

export type PolicyFields = Omit<Policy, "name">;

export const MAX_STEPS: number = 16;
const MAX_RECENT_FRAMES: number = 256;
const MAX_HISTORY_FRAMES: number = 4096;
const MAX_BLOCK_FRAMES: number = 64;
const MAX_OBSERVED_TOKENS: number = 64;
const MAX_KERNEL_TOKENS: number = 63;

const tokens = z.int().min(1).max(MAX_BUDGET_TOKENS);
const share = z.number().gt(0).max(1);
const weight = z.number().min(0).max(1);

const STEP_SCHEMAS = [
  onlyKeys({ kind: z.literal("cleanup"), maxTokens: z.int().min(0).max(MAX_BUDGET_TOKENS).default(2) }),
  onlyKeys({
    kind: z.literal("intra"),
    scorer: oneOf("scorer", SCORERS).default("cosine"),
    reducer: oneOf("reducer", ["drop", "merge"]).default("drop"),
    share: share.default(1),
    keepOld: z.boolean().default(false),
    sinkPool: oneOf("pooling", ["mean", "max"]).default("mean"),
  }),
  onlyKeys({
    kind: z.literal("inter"),
    scorer: oneOf("inter-frame scorer", PAIR_SCORERS).default("cosine"),
    share: share.default(1),
  }),
  onlyKeys({ kind: z.literal("worth"), minTokens: tokens.default(24), share: share.default(1) }),
  onlyKeys({ kind: z.literal("offload"), int8: z.boolean().default(false) }),
  onlyKeys({
    kind: z.literal("heads"),
    observedTokens: z.int().min(1).max(MAX_OBSERVED_TOKENS).default(BASE_HEADS.observedTokens),
    kernelTokens: z
      .int()
      .min(1)
      .max(MAX_KERNEL_TOKENS)
      .refine((width) => width % 2 === 1, "expected an odd number")
      .default(BASE_HEADS.kernelTokens),
    floorShare: weight.default(BASE_HEADS.floorShare),
    maxHeadRatio: z.number().min(1).max(4).default(BASE_HEADS.maxHeadRatio),
  }),
] as const;

const STEP_KINDS: readonly string[] = STEP_SCHEMAS.map(({ shape }) => shape.kind.value);

const stepSchema = z.discriminatedUnion("kind", STEP_SCHEMAS, {
  error: ({ input }) =>
    isRecord(input)
      ? unknownChoice("step kind", input.kind, STEP_KINDS)
      : 'expected a step, as in "kind: intra"',
});

export const POLICY_SHAPE = {
  sink: z
    .union([z.literal("prompt"), z.int().min(0).max(MAX_BUDGET_TOKENS)], {
      error: `expected "prompt", or a number of tokens from 0 to ${MAX_BUDGET_TOKENS}`,
    })
    .default(BASE_POLICY.sink),
  recentFrames: z.int().min(0).max(MAX_RECENT_FRAMES).default(BASE_POLICY.recentFrames),
  keepText: oneOf("value", ["none", "borders", "all"]).default(BASE_POLICY.keepText),
  frameContext: oneOf("value", ["cache", "prompt"]).default(BASE_POLICY.frameContext),
  prune: onlyKeys({
    keepShare: share.default(BASE_PRUNING.keepShare),
    temporalWeight: weight.default(BASE_PRUNING.temporalWeight),
    historyFrames: z.int().min(1).max(MAX_HISTORY_FRAMES).nullable().default(BASE_PRUNING.historyFrames),
  })
    .nullable()
    .default(null),
  steps: z.array(stepSchema).max(MAX_STEPS, `expected at most ${MAX_STEPS} steps`).default([]),
  retrieve: onlyKeys({
    by: oneOf("value", ["keys", "pictures"]).default(BASE_RETRIEVAL.by),
    maxTokens: tokens.nullable().default(BASE_RETRIEVAL.maxTokens),
    margin: z.number().min(0).max(2).nullable().default(BASE_RETRIEVAL.margin),
    blockFrames: z.int().min(1).max(MAX_BLOCK_FRAMES).default(BASE_RETRIEVAL.blockFrames),
    includeLive: z.boolean().default(BASE_RETRIEVAL.includeLive),
    keepRecent: z.boolean().default(BASE_RETRIEVAL.keepRecent),
  })
    .nullable()
    .default(null),
} as const;

/** Gives a fresh copy with every field, in a fixed order, so that policies that act alike compare equal. */
export function parsePolicyFields(value: unknown): PolicyFields {
  const fields: PolicyFields = parseOrRefuse(z.object(POLICY_SHAPE), value);
  const faults = conflictsIn(fields);
  if (faults.length > 0) throw new InputError(faults.join("\n"));
  return { ...fields, steps: fields.steps.map(withoutIdleOptions) };
}

function scoresPairs(scorer: Scorer): boolean {
  return PAIR_SCORERS.some((name) => name === scorer);
}

function withoutIdleOptions(step: PolicyStep): PolicyStep {
  if (step.kind !== "intra") return step;
  const sinkPool = step.scorer === "sink-attention" ? step.sinkPool : "mean";
  return { ...step, keepOld: step.keepOld && scoresPairs(step.scorer), sinkPool };
}

function conflictsIn(fields: PolicyFields): string[] {
  const faults = fields.steps.flatMap((step, place) => {
    const fault = conflictOf(step, place === fields.steps.length - 1, fields);
    return fault ? [`steps[${place}]: ${fault}`] : [];
  });
  if (fields.retrieve?.includeLive === false && !hasOffloadStep(fields))
    faults.push("retrieve: with includeLive false and no offload step, there is nothing to retrieve");
  if (fields.frameContext === "prompt" && fields.sink !== "prompt")
    faults.push('frameContext: "prompt" needs the prompt to stay; set sink to "prompt"');
  return faults;
}

function conflictOf(
  step: PolicyStep,
  last: boolean,
  { sink, steps, retrieve, frameContext }: PolicyFields,
): string | null {
  if (step.kind === "intra") {
    if (step.reducer === "merge" && !scoresPairs(step.scorer))
      return `${step.scorer} cannot merge; merge needs a pair scorer: ${PAIR_SCORERS.join(" or ")}`;
    if (step.scorer === "sink-attention" && sink === 0)
      return 'sink-attention needs a sink; set sink to "prompt" or a number above 0';
  }
  if (step.kind === "offload") {
    if (!last) return "offload must be the last step";
    if (!retrieve) return "offload needs retrieve, or no question would see what is offloaded";
  }
  if (step.kind === "heads") {
    if (steps.length > 1) return "heads (Ada-KV) must be the only step";
    if (frameContext === "prompt")
      return 'heads (Ada-KV) needs attention over the cache; set frameContext to "cache"';
    if (retrieve) return "heads (Ada-KV) cannot be used with retrieve, as each head keeps different tokens";
  }
  return null;
}
