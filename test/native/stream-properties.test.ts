import { deepStrictEqual } from "node:assert";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  type CachePolicy,
  PAIR_SCORERS,
  type PolicyStep,
  SCORERS,
  StreamCache,
  type StreamShape,
} from "../../native/index.ts";
import { CheckedStreamCache } from "./stream-reference.ts";
import { bytesOf, decode } from "./stream-reference-numbers.ts";
import { Feed, HEADS, inter, intra, restoredCopy, snapshot } from "./stream-support.ts";
import { SEEDED } from "./support.ts";

const between = (min: number, max: number) => fc.integer({ min, max });
const share = fc.constantFrom(0.01, 0.3, 1);
const pruning: fc.Arbitrary<PolicyStep> = fc.oneof(
  fc.record({ kind: fc.constant("cleanup"), maxTokens: fc.nat(3) }),
  fc
    .tuple(fc.constantFrom(...SCORERS), share, fc.boolean())
    .map(([scorer, share, flag]) => intra(scorer, { share, keepOld: flag, sinkPool: flag ? "max" : "mean" })),
  fc
    .tuple(fc.constantFrom(...PAIR_SCORERS), share, fc.boolean())
    .map(([scorer, share, keepOld]) => intra(scorer, { share, keepOld, reducer: "merge" })),
  fc.tuple(fc.constantFrom(...PAIR_SCORERS), share).map(([scorer, share]) => inter(scorer, share)),
  fc.record({ kind: fc.constant("worth"), minTokens: fc.nat(3), share }),
);
const offloading = fc
  .tuple(fc.array(pruning, { maxLength: 2 }), fc.boolean())
  .map(([steps, int8]): PolicyStep[] => [...steps, { kind: "offload", int8 }]);
const perHead = fc
  .record({
    kernelTokens: fc.constantFrom(1, 3, 7),
    floorShare: fc.constantFrom(0, 0.2, 1),
    maxHeadRatio: fc.constantFrom(1, 1.3, 4),
  })
  .map((fields): PolicyStep[] => [{ ...HEADS, ...fields }]);

function streamsOf(steps: fc.Arbitrary<PolicyStep[]>) {
  return fc
    .record({
      steps,
      sinkTokens: fc.nat(12),
      recentFrames: fc.nat(2),
      spareTokens: fc.nat(25),
      layers: between(1, 2),
      kvHeads: between(1, 4),
      headDim: between(1, 3),
      bytesPerValue: fc.constantFrom(2, 4),
      maxFrameTokens: between(2, 10),
      seed: fc.nat(),
      texture: fc.constantFrom("smooth", "coarse", "extreme"),
    })
    .map(({ steps, sinkTokens, recentFrames, spareTokens, seed, texture, ...sizes }) => {
      const budgetTokens = Math.max(5, sinkTokens + recentFrames * sizes.maxFrameTokens + spareTokens);
      const shape: StreamShape = { ...sizes, budgetTokens, viewTokens: 200 };
      const policy: CachePolicy = { sinkTokens, recentFrames, steps };
      return { shape, policy, seed, texture };
    });
}
const streams = streamsOf(fc.oneof(fc.array(pruning, { maxLength: 4 }), offloading, perHead));

function headsOf({ layers, kvHeads }: StreamShape) {
  return Array.from({ length: layers * kvHeads }, (_, i) => [Math.floor(i / kvHeads), i % kvHeads] as const);
}

/** What the decoder would see through one head: the rows that are not masked, in order of position. */
function seen(cache: StreamCache, shape: StreamShape, layer: number, head: number) {
  const { positions, biases, biasRows, nextPosition } = cache.layout(2);
  const bias = (biases[layer] ?? biases[0]!).subarray((head % biasRows) * (cache.slots + 2));
  const position = positions[layer] ?? positions[0]!;
  expect([
    bias[cache.slots],
    bias[cache.slots + 1],
    ...position.subarray(cache.slots * shape.kvHeads),
  ]).toEqual(new Array(2 + 2 * shape.kvHeads).fill(0));
  const rowBytes = shape.headDim * shape.bytesPerValue;
  const rows = Array.from({ length: cache.slots }, (_, slot) => slot)
    .filter((slot) => bias[slot] !== -30_000)
    .map((slot) => {
      const row = slot * shape.kvHeads + head;
      const cut = (plane: Uint8Array) => plane.slice(row * rowBytes, (row + 1) * rowBytes);
      return { slot, position: position[row]!, key: cut(cache.keys(layer)), value: cut(cache.values(layer)) };
    });
  return { rows: rows.sort((a, b) => a.position - b.position), nextPosition };
}

describe("any stream cache", () => {
  it("keeps the reference's tokens, with their own bytes in the slots that `held` names", () => {
    fc.assert(
      fc.property(streams, ({ shape, policy, seed, texture }) => {
        const cache = new CheckedStreamCache(shape, policy);
        new Feed(shape, seed, texture).fill(cache, 20);
        for (const [layer, head] of headsOf(shape)) {
          const { rows, nextPosition } = seen(cache, shape, layer, head);
          const held = cache.held(layer, head);
          expect(rows.map((row) => row.slot)).toEqual([...held.slots]);
          expect(rows.map((row) => row.position)).toEqual([...held.positions]);
          expect(nextPosition).toBe(cache.slots);
        }
      }),
      { ...SEEDED, numRuns: 300 },
    );
  });

  it("stays within its budget, in time order, with the sink and the recent frames intact", () => {
    fc.assert(
      fc.property(streams, ({ shape, policy, seed, texture }) => {
        const cache = new StreamCache(shape, policy);
        const feed = new Feed(shape, seed, texture);
        // Each token is a number that rises with time, and the prompt's are negative.
        const everKept: number[][] = [];
        for (let i = 0; i < 15; i++) {
          const prefill = feed.next(cache);
          cache.append(prefill);
          everKept.push(
            [...prefill.kinds].flatMap((kind, place) => (kind ? 100 * (prefill.frame ?? -1) + place : [])),
          );
          const sink = everKept.flat().slice(0, policy.sinkTokens);
          const frames = everKept.slice(1).filter((frame) => frame.length > 0);
          const recent = frames.slice(Math.max(0, frames.length - policy.recentFrames)).flat();

          expect(cache.tokens).toBeLessThanOrEqual(shape.budgetTokens);
          for (const [layer, head] of headsOf(shape)) {
            const held = cache.held(layer, head);
            const tokens = Array.from(held.frames, (frame, i) => 100 * frame + held.places[i]!);
            deepStrictEqual(
              tokens,
              [...new Set(tokens)].sort((a, b) => a - b),
            );
            deepStrictEqual(tokens.slice(0, sink.length), sink);
            deepStrictEqual(tokens.slice(tokens.length - recent.length), recent);
          }
        }
      }),
      SEEDED,
    );
  });

  it("goes on after views exactly as one that had none", () => {
    fc.assert(
      fc.property(streams, fc.array(fc.nat(20)), ({ shape, policy, seed, texture }, frames) => {
        const [plain, viewed] = [new StreamCache(shape, policy), new StreamCache(shape, policy)];
        const feed = new Feed(shape, seed, texture);
        const blocks: Uint8Array[] = [];
        for (let i = 0; i < 12; i++) {
          viewed.openView(i % 3 === 0 ? undefined : frames, blocks);
          viewed.extendView(feed.fresh(12));
          viewed.truncateView(i);
          if (i % 2 === 0) {
            viewed.closeView();
            deepStrictEqual(snapshot(viewed, shape), snapshot(plain, shape));
          }
          const prefill = feed.next(plain);
          blocks.push(...plain.append(prefill).map((block) => block.bytes));
          viewed.append(prefill);
          deepStrictEqual(snapshot(viewed, shape), snapshot(plain, shape));
        }
      }),
      SEEDED,
    );
  });

  it("shows a view's frames, blocks and own tokens in time order, and nothing else", () => {
    fc.assert(
      fc.property(
        streams,
        fc.option(fc.array(fc.nat(30), { size: "medium" }), { nil: undefined }),
        ({ shape, policy, seed, texture }, frames) => {
          const steps = policy.steps.map((step) =>
            step.kind === "offload" ? { ...step, int8: false } : step,
          );
          const cache = new CheckedStreamCache(shape, { ...policy, steps });
          const feed = new Feed(shape, seed, texture);
          feed.fill(cache, 15);
          const blocks = cache.offloaded.filter((_, i) => i % 2 === 0);
          cache.openView(frames, blocks.map((block) => block.bytes).reverse());
          const own = feed.fresh(1);
          cache.extendView(own);
          cache.extendView(feed.fresh(3));
          cache.truncateView(1);

          const rowBytes = shape.headDim * shape.bytesPerValue;
          for (const [layer, head] of headsOf(shape)) {
            const shown = cache.reference
              .track(layer, head)
              .filter(
                ({ frame }, i) => i < policy.sinkTokens || frame < 0 || (frames?.includes(frame) ?? true),
              )
              .concat(blocks.flatMap((block) => block.tokens))
              .sort((a, b) => a.frame - b.frame);
            const cut = (planes: readonly ArrayBufferView[]) =>
              bytesOf(planes[layer]!).slice(head * rowBytes, (head + 1) * rowBytes);
            const { rows, nextPosition } = seen(cache, shape, layer, head);
            deepStrictEqual(
              rows.map((row) => [row.key, row.value]),
              [...shown, own].map((token) => [cut(token.keys), cut(token.values)]),
            );
            expect(new Set(rows.map((row) => row.position)).size).toBe(rows.length);
            expect(rows.at(-1)!.position).toBe(nextPosition - 1);
            if (steps[0]?.kind !== "heads") expect(nextPosition).toBe(rows.length);
          }
        },
      ),
      SEEDED,
    );
  });

  it("goes on after a save and restore exactly as before", () => {
    fc.assert(
      fc.property(streams, fc.nat(15), ({ shape, policy, seed, texture }, prefillsBefore) => {
        const cache = new StreamCache(shape, policy);
        const feed = new Feed(shape, seed, texture);
        feed.fill(cache, prefillsBefore);
        const copy = restoredCopy(cache, shape, policy);
        for (let i = 0; i < 6; i++) {
          deepStrictEqual(snapshot(copy, shape), snapshot(cache, shape));
          const prefill = feed.next(cache);
          deepStrictEqual(copy.append(prefill), cache.append(prefill));
        }
        expect(copy.saveState()).toEqual(cache.saveState());
      }),
      SEEDED,
    );
  });

  it("recalls int8 within half a level: of its channel for a key, and of its token for a value", () => {
    let checked = 0;
    fc.assert(
      fc.property(
        streamsOf(fc.constant([{ kind: "offload", int8: true }])),
        ({ shape, policy, seed, texture }) => {
          const cache = new CheckedStreamCache(shape, policy);
          new Feed(shape, seed, texture).fill(cache, 12);
          const { bytesPerValue } = shape;
          const width = shape.kvHeads * shape.headDim;
          for (const block of cache.offloaded) {
            cache.openView([], [block.bytes]);
            for (const side of ["keys", "values"] as const) {
              const layer = shape.layers - 1;
              const got = decode(cache[side](layer), bytesPerValue).subarray(cache.tokens * width);
              const rows = block.tokens.map((token) => [...decode(token[side][layer]!, bytesPerValue)]);
              const tooFar = rows.flat().filter((exact, i) => {
                const peers =
                  side === "keys" ? rows.map((row) => row[i % width]!) : rows[Math.floor(i / width)]!;
                const largest = Math.max(...peers.map(Math.abs));
                const rounding =
                  bytesPerValue === 2 ? largest * 2 ** -11 + 2 ** -25 : largest * 2 ** -21 + 2 ** -126;
                return !(Math.abs(got[i]! - exact) <= largest / 254 + rounding);
              });
              expect(tooFar).toEqual([]);
              checked += got.length;
            }
          }
        },
      ),
      SEEDED,
    );
    expect(checked).toBeGreaterThan(10_000);
  });
});
