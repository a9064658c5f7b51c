/** The native stream cache under the real decoder, in fp32 so that differences mean something. */
import { join } from "node:path";
import sharp from "sharp";
import { beforeAll, describe, expect, test } from "vitest";
import { type Prefill, TOKEN_KINDS } from "../../../native/index.ts";
import { range, sum } from "../../../operators/maths.ts";
import type { VisualTokens } from "../../../operators/models.ts";
import type { Policy } from "../../../operators/retain/policy.ts";
import { PRESETS } from "../../../operators/retain/presets.ts";
import { NO_HISTORY, pruneInput } from "../../../operators/retain/prune-input.ts";
import { resolvePolicy } from "../../../pipeline/config/policy.ts";
import { turnTokens } from "../../../pipeline/inference/chat-template.ts";
import { OwnCache } from "../../../pipeline/inference/decoder-context.ts";
import { runStep, type Token } from "../../../pipeline/inference/decoder-step.ts";
import { planModels, prepareModel } from "../../../pipeline/inference/prepare.ts";
import { SmolVlm } from "../../../pipeline/inference/smolvlm.ts";
import type { StreamContext } from "../../../pipeline/inference/stream-context.ts";
import { framePrompt, streamOpening } from "../../../pipeline/inference/stream-prompt.ts";
import { CheckedStreamCache } from "../../native/stream-reference.ts";
import { referencePruning } from "../../operators/retain/pruning-reference.ts";
import { MODEL_TIMEOUT_MS, quietLog, testConfig } from "../../support/real-models.ts";

const PICTURE = join(import.meta.dirname, "../../models/reference-outputs/house.png");
const PROMPT = { parts: ["What is in the video?"] };
const FRAMES = 5;

let vlm: SmolVlm;
const pictures: VisualTokens[] = [];
beforeAll(async () => {
  const config = { ...testConfig().models, provider: "cpu" as const, precision: "fp32" as const };
  const { plans } = await planModels(config);
  await prepareModel(plans.vlm, config, quietLog);
  vlm = await SmolVlm.load(plans.vlm, { provider: "cpu", threads: config.threads }, async () => {});
  for (const degrees of [0, 5, 90]) {
    const { data, info } = await sharp(PICTURE)
      .rotate(degrees)
      .removeAlpha()
      .raw()
      .toBuffer({ resolveWithObject: true });
    pictures.push(await vlm.see({ data, width: info.width, height: info.height }, "question"));
  }
}, MODEL_TIMEOUT_MS);

const pictureAt = (frame: number) => pictures[frame % pictures.length]!;
const policyOf = (given: string | object) => resolvePolicy(given).policy;

async function streamOf(policy: Policy, budgetTokens: number, frames: number) {
  const stream = await vlm.openStream(policy, budgetTokens, "prompt");
  for (const frame of range(0, frames))
    await stream.add({ frame, timeMs: frame, tokens: pictureAt(frame), worths: undefined });
  return stream;
}

/** The tokens that one head holds, as the decoder was given them. */
function heldTokens({ cache }: StreamContext, { keepText }: Policy): Token[] {
  const { frames, places } = cache.held(0, 0);
  const prompts = range(0, FRAMES).map(
    (frame) => framePrompt(vlm.codec, frame, pictureAt(frame), keepText).tokens,
  );
  return Array.from(frames, (frame, place) => (prompts[frame] ?? streamOpening(vlm.codec))[places[place]!]!);
}

const question = () => turnTokens(vlm.codec, PROMPT, "\n\n");
const lastOf = (tokens: Token[]) => ({
  branches: [tokens],
  logitRows: [tokens.length - 1],
  observed: [tokens.length - 1, tokens.length] as const,
});
const inOneShot = (tokens: Token[]) =>
  runStep(vlm.decoder, new OwnCache(vlm.decoder, 1).past(), lastOf(tokens));
const largestGap = (a: ArrayLike<number>, b: ArrayLike<number>) =>
  range(0, a.length).reduce((gap, index) => Math.max(gap, Math.abs(a[index]! - b[index]!)), 0);

async function logitsOf(stream: StreamContext, frames?: number[], blocks: Uint8Array[] = []) {
  await stream.openView(frames, blocks);
  return stream.conversation().read(PROMPT);
}

describe("the stream's cache under the decoder", { timeout: 180_000 }, () => {
  test("with no eviction, streamed logits equal one-shot logits", async () => {
    const policy = policyOf("fifo-sink");
    const stream = await streamOf(policy, 999, 3);
    const whole = await inOneShot([...heldTokens(stream, policy), ...question()]);
    expect(stream.cache.tokens).toBeGreaterThan(3 * 64);
    expect(largestGap(await logitsOf(stream), whole.logits)).toBeLessThan(2e-3);
  });

  test("after eviction, renumbered keys give what a direct computation does", async () => {
    const policy = policyOf("intra-cos");
    const stream = await streamOf(policy, 200, 4);
    const { slots } = stream.cache.held();
    expect([...slots]).not.toEqual(range(0, slots.length));
    const streamed = await runStep(vlm.decoder, stream.cache, lastOf(question()));

    // Layer 0's keys depend on no other token, so reading only the survivors must give its attention.
    const direct = await inOneShot([...heldTokens(stream, policy), ...question()]);
    const total = slots.length + question().length;
    const inTimeOrder = direct.attention[0]!.map((_, index) => {
      const column = index % total;
      return streamed.attention[0]![index - column + (slots[column] ?? column)]!;
    });
    expect(largestGap(inTimeOrder, direct.attention[0]!)).toBeLessThan(1e-5);

    // In every layer, slots out of order give what the same keys and values do in order.
    const { layers, kvHeads, headDim } = vlm.decoder.shape;
    const slotBytes = kvHeads * headDim * 4;
    const sorted = (side: "keys" | "values") =>
      range(0, layers).map((layer) =>
        Buffer.concat(
          [...slots].map((slot) =>
            stream.cache[side](layer).subarray(slot * slotBytes, (slot + 1) * slotBytes),
          ),
        ),
      );
    const compact = new OwnCache(vlm.decoder, slots.length);
    compact.append(sorted("keys"), sorted("values"));
    const inOrder = await runStep(vlm.decoder, compact.past(), lastOf(question()));
    expect(largestGap(streamed.logits, inOrder.logits)).toBeLessThan(2e-3);
  });

  test("a frame read with only the prompt gets the keys that it would as the first frame", async () => {
    const policy = policyOf({ extends: "intra-cos", frameContext: "prompt" });
    const input = { frame: 9, timeMs: 9, tokens: pictureAt(2), worths: undefined };
    const first = await (await streamOf(policyOf("intra-cos"), 160, 0)).prefill(input);
    expect((await (await streamOf(policy, 160, 3)).prefill(input)).keys.at(-1)).toEqual(first.keys.at(-1));
  });

  test("under Ada-KV heads keep unequal numbers of tokens, and none attends to its padding", async () => {
    const { cache } = await streamOf(policyOf("ada-kv"), 200, FRAMES);
    const { layers, kvHeads, heads } = vlm.decoder.shape;
    const { attention } = await runStep(vlm.decoder, cache, lastOf(question()));
    const total = cache.slots + question().length;
    const counts = range(0, layers * kvHeads).map((track) => {
      const [layer, head] = [Math.floor(track / kvHeads), track % kvHeads];
      const seen = [...cache.held(layer, head).slots, ...range(cache.slots, total)];
      expect(sum(seen.map((slot) => attention[layer]![head * total + slot]!))).toBeCloseTo(
        heads / kvHeads,
        3,
      );
      return seen.length;
    });
    expect(new Set(counts).size).toBeGreaterThan(5);
  });

  test.each([
    { int8: false, tolerance: 2e-3 },
    { int8: true, tolerance: 0.5 },
  ])(
    "a frame recalled from a block (int8: $int8) counts as it did in the cache",
    async ({ int8, tolerance }) => {
      const policy = policyOf({
        extends: "offload",
        recentFrames: 1,
        steps: [{ kind: "offload", int8 }],
        retrieve: { maxTokens: 64 },
      });
      const expected = await logitsOf(await streamOf(policy, 999, 2));
      const stream = await streamOf(policy, 100, 1);
      const { offloaded } = await stream.add({
        frame: 1,
        timeMs: 1,
        tokens: pictureAt(1),
        worths: undefined,
      });
      const blocks = offloaded.map(({ bytes }) => bytes);
      expect(largestGap(await logitsOf(stream, undefined, blocks), expected)).toBeLessThan(tolerance);
      expect(largestGap(await logitsOf(stream), expected)).toBeGreaterThan(2 * tolerance);
    },
  );

  test("every preset picks the tokens that the reference picks", async () => {
    const budgetTokens = 240;
    const recorder = await vlm.openStream(policyOf("ada-kv"), budgetTokens, "empty");
    const prompt = await recorder.readPrompt();
    const prefills: Prefill[] = [];
    for (const frame of range(0, FRAMES)) {
      const prefill = await recorder.prefill({
        frame,
        timeMs: frame,
        tokens: pictureAt(frame),
        worths: undefined,
      });
      recorder.cache.append(prefill);
      prefills.push(prefill);
    }
    const { layers, kvHeads, headDim } = vlm.decoder.shape;
    const shape = {
      layers,
      kvHeads,
      headDim,
      bytesPerValue: 4 as const,
      budgetTokens,
      maxFrameTokens: 67,
      viewTokens: 0,
    };
    for (const { name, sink, recentFrames, steps, keepText } of PRESETS) {
      const sinkTokens = sink === "prompt" ? prompt.kinds.length : sink;
      const cache = new CheckedStreamCache(shape, { sinkTokens, recentFrames, steps });
      cache.append(prompt);
      for (const prefill of prefills) {
        const kinds = prefill.kinds.map((kind) =>
          keepText === "none" ? kind : Math.max(kind, TOKEN_KINDS.marker),
        );
        const worths = Float32Array.from(range(0, cache.frames().length + 1), (place) => 1 + (place % 2));
        cache.append({
          ...prefill,
          kinds,
          worths,
          attention: name === "ada-kv" ? prefill.attention : undefined,
        });
      }
      expect(cache.tokens, name).toBeLessThanOrEqual(budgetTokens);
      cache.release();
    }

    const pruning = policyOf("stc").prune!;
    let history = NO_HISTORY;
    const pruned = pictures.map((picture) => {
      const result = pruneInput(picture, pruning, history);
      history = result.history;
      return result.tokens.scales;
    });
    expect(pruned).toEqual(referencePruning(pictures, pruning).map(({ scales }) => scales));
  });
});
