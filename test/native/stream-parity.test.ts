import { describe, expect, it } from "vitest";
import { type CachePolicy, type PolicyStep, StreamCache, type StreamShape } from "../../native/index.ts";
import { PRESETS } from "../../operators/retain/presets.ts";
import { CheckedStreamCache } from "./stream-reference.ts";
import { Feed, HEADS, inter, intra, policyOf, SHAPE, type Texture } from "./stream-support.ts";

const cleanup = (maxTokens: number): PolicyStep => ({ kind: "cleanup", maxTokens });

const PIPELINES: Record<string, PolicyStep[]> = {
  "no steps": [],
  cleanup: [cleanup(9)],
  cosine: [intra("cosine")],
  "cosine, keeping the old": [intra("cosine", { keepOld: true })],
  "cosine, merged": [intra("cosine", { reducer: "merge" })],
  "pseudo-attention": [intra("pseudo-attention")],
  "pseudo-attention, merged into the old": [intra("pseudo-attention", { reducer: "merge", keepOld: true })],
  "value norm": [intra("value-norm")],
  "sink attention by mean": [intra("sink-attention")],
  "sink attention by max": [intra("sink-attention", { sinkPool: "max" })],
  "inter-frame cosine": [inter("cosine")],
  "inter-frame pseudo-attention": [inter("pseudo-attention")],
  "merging, then value norm": [
    intra("cosine", { reducer: "merge", share: 0.2 }),
    intra("value-norm", { share: 0.1 }),
  ],
  "many small passes": [
    cleanup(2),
    intra("pseudo-attention", { share: 0.1 }),
    cleanup(1),
    inter("cosine", 0.15),
  ],
  worth: [{ kind: "worth", minTokens: 3, share: 1 }],
  "worth with no floor, between others": [inter("cosine", 0.2), { kind: "worth", minTokens: 0, share: 0.3 }],
  offload: [{ kind: "offload", int8: false }],
  "pruning, then int8 offload": [intra("cosine", { share: 0.3 }), { kind: "offload", int8: true }],
  heads: [HEADS],
  "heads with no floor or pooling": [{ ...HEADS, kernelTokens: 1, floorShare: 0, maxHeadRatio: 4 }],
  "heads under a tight cap": [{ ...HEADS, kernelTokens: 7, maxHeadRatio: 1.1 }],
};

/** The cache itself throws at the first difference. */
function expectParity(shape: StreamShape, policy: CachePolicy, texture: Texture, prefills = 30) {
  const cache = new CheckedStreamCache(shape, policy);
  const feed = new Feed(shape, 7, texture);
  let keptTokens = 0;
  for (let i = 0; i < prefills; i++) {
    const prefill = feed.next(cache);
    keptTokens += prefill.kinds.filter(Boolean).length;
    cache.append(prefill);
  }
  expect(cache.tokens).toBeLessThanOrEqual(shape.budgetTokens);
  expect(keptTokens).toBeGreaterThan(1.5 * shape.budgetTokens);
}

describe("the stream cache keeps what the reference keeps", () => {
  it.each(Object.entries(PIPELINES))("with %s", (_, steps) => {
    for (const texture of ["smooth", "coarse", "extreme"] as const) {
      for (const bytesPerValue of [2, 4] as const)
        expectParity({ ...SHAPE, bytesPerValue }, policyOf(...steps), texture);
    }
    // Nothing pinned; a sink that ends inside a frame; and heads wide enough for the SIMD lanes.
    expectParity(SHAPE, { sinkTokens: 0, recentFrames: 0, steps }, "smooth");
    expectParity(SHAPE, { sinkTokens: 11, recentFrames: 1, steps }, "smooth");
    expectParity({ ...SHAPE, kvHeads: 2, headDim: 32 }, policyOf(...steps), "smooth");
  });

  it.each(PRESETS)("with the preset $name", ({ sink, recentFrames, steps }) => {
    const shape = { ...SHAPE, budgetTokens: 200, maxFrameTokens: 36 };
    expectParity(shape, { sinkTokens: sink === "prompt" ? 5 : sink, recentFrames, steps }, "smooth");
  });

  it("with a sink longer than the 400 keys that guide it", () => {
    const shape = { ...SHAPE, kvHeads: 1, budgetTokens: 450 };
    expectParity(shape, { sinkTokens: 420, recentFrames: 0, steps: [intra("sink-attention")] }, "smooth", 65);
  });

  it("with heads that hold far more tokens than a step removes", () => {
    expectParity({ ...SHAPE, layers: 1, budgetTokens: 400 }, policyOf(HEADS), "smooth", 60);
  });

  it("and the comparison notices a wrong byte or a wrong token", () => {
    const cache = new CheckedStreamCache(SHAPE, policyOf());
    const feed = new Feed(SHAPE);
    feed.fill(cache, 8);
    cache.values(1)[0]! ^= 1;
    expect(() => cache.check()).toThrow("token -1:0 has the wrong values in layer 1, head 0");
    cache.values(1)[0]! ^= 1;
    StreamCache.prototype.append.call(cache, feed.next(cache));
    expect(() => cache.check()).toThrow("deep-equal");
  });
});

describe("worked examples", () => {
  /** Each frame is a list of angles, and each token's key and value point that way. Gives "frame:place". */
  function kept(steps: PolicyStep[], budgetTokens: number, frames: number[][], worths?: number[]) {
    const shape = { ...SHAPE, layers: 1, kvHeads: 1, headDim: 2, budgetTokens };
    const cache = new StreamCache(shape, { sinkTokens: 0, recentFrames: 0, steps });
    for (const [frame, degrees] of frames.entries()) {
      const plane = Float32Array.from(
        degrees.map((d) => (d * Math.PI) / 180).flatMap((r) => [Math.cos(r), Math.sin(r)]),
      );
      const kinds = new Uint8Array(degrees.length).fill(2);
      cache.append({
        keys: [plane],
        values: [plane],
        frame,
        timeMs: 0,
        kinds,
        worths: worths && Float32Array.from(worths.slice(0, frame + 1)),
      });
    }
    const held = cache.held();
    return Array.from(held.frames, (frame, i) => `${frame}:${held.places[i]}`).join(" ");
  }

  it("drops one of the most alike neighbours", () => {
    expect(kept([intra("cosine")], 3, [[0, 60, 65, 150]])).toBe("0:0 0:2 0:3");
    expect(kept([intra("cosine", { keepOld: true })], 3, [[0, 60, 65, 150]])).toBe("0:0 0:1 0:3");
  });

  it("drops the token furthest from its frame's mean", () => {
    expect(kept([intra("pseudo-attention")], 3, [[0, 120, 10, 20]])).toBe("0:0 0:2 0:3");
  });

  it("drops what the next frame shows again", () => {
    expect(
      kept([inter("cosine")], 4, [
        [0, 90, 180],
        [95, 270],
      ]),
    ).toBe("0:0 0:2 1:0 1:1");
  });

  it("thins the frame of least worth, then drops it whole", () => {
    const steps: PolicyStep[] = [{ kind: "worth", minTokens: 2, share: 1 }];
    const frames = [
      [0, 90, 180],
      [0, 90, 5],
    ];
    expect(kept(steps, 5, frames, [9, 1])).toBe("0:0 0:1 0:2 1:1 1:2");
    expect(kept(steps, 4, frames, [9, 1])).toBe("0:0 0:1 0:2");
  });

  it("gives the attentive head more tokens, and lines the heads up at the newest", () => {
    const shape = { ...SHAPE, layers: 1, kvHeads: 2, headDim: 1, budgetTokens: 3 };
    const cache = new StreamCache(shape, {
      sinkTokens: 1,
      recentFrames: 0,
      steps: [{ ...HEADS, kernelTokens: 1, floorShare: 0 }],
    });
    const plane = new Float32Array(10);
    const attention = [Float32Array.of(0, 9, 1, 8, 7, 0, 2, 6, 3, 1)];
    cache.append({
      keys: [plane],
      values: [plane],
      frame: 0,
      timeMs: 0,
      kinds: new Uint8Array(5).fill(2),
      attention,
    });
    expect([0, 1].map((head) => [...cache.held(0, head).places])).toEqual([
      [0, 1, 3, 4],
      [0, 2],
    ]);
    expect([0, 1].map((head) => [...cache.held(0, head).positions])).toEqual([
      [0, 1, 2, 3],
      [0, 3],
    ]);
  });
});
