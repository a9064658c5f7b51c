import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { KvCache, type KvCacheShape } from "../../native/index.ts";
import { detached, SEEDED } from "./support.ts";

const SHAPE: KvCacheShape = { layers: 2, kvHeads: 2, headDim: 3, capacityTokens: 8, bytesPerValue: 4 };
const TOKEN_VALUES = 6;

/** Four planes (keys of both layers, then values) in which no two numbers are alike. */
function planesOf(ids: number[], bytesPerValue = 4) {
  return [0, 1, 2, 3].map((plane) => {
    const numbers = ids.flatMap((id) =>
      Array.from({ length: TOKEN_VALUES }, (_, i) => (id * 4 + plane) * TOKEN_VALUES + i),
    );
    return bytesPerValue === 2 ? Uint16Array.from(numbers) : Float32Array.from(numbers);
  });
}
const append = (cache: KvCache, planes: ArrayBufferView[]) =>
  cache.append(planes.slice(0, 2), planes.slice(2));
const contents = (cache: KvCache) => [cache.keys(0), cache.keys(1), cache.values(0), cache.values(1)];
const asBytes = (planes: ArrayBufferView[]) => planes.map((plane) => new Uint8Array(plane.buffer));

function cacheHolding(ids: number[], shape = SHAPE) {
  const cache = new KvCache(shape);
  append(cache, planesOf(ids, shape.bytesPerValue));
  return cache;
}

describe("KvCache", () => {
  it.each([2, 4] as const)("behaves like a list with a sink, at %i bytes a value", (bytesPerValue) => {
    const verbs = fc.constantFrom("append", "append", "append", "makeRoom", "truncate", "markSink", "clear");
    fc.assert(
      fc.property(fc.array(fc.tuple(verbs, fc.nat(9)), { maxLength: 30, size: "max" }), (steps) => {
        const cache = new KvCache({ ...SHAPE, bytesPerValue });
        const held: number[] = [];
        let sink = 0;
        let nextId = 0;
        for (const [verb, count] of steps) {
          if (verb === "markSink") {
            cache.markSink();
            sink = held.length;
          } else if (verb === "clear") {
            cache.clear();
            held.length = 0;
            sink = 0;
          } else if (verb === "truncate") {
            if (count < sink || count > held.length) expect(() => cache.truncate(count)).toThrow(RangeError);
            else {
              cache.truncate(count);
              held.length = count;
            }
          } else {
            const ids = verb === "append" ? Array.from({ length: count }, () => nextId++) : [];
            const call = () =>
              verb === "append" ? append(cache, planesOf(ids, bytesPerValue)) : cache.makeRoom(count);
            if (sink + count > SHAPE.capacityTokens) expect(call).toThrow("can never fit");
            else {
              const evicted = held.splice(sink, held.length + count - SHAPE.capacityTokens).length;
              held.push(...ids);
              expect(call()).toBe(verb === "append" ? undefined : evicted);
            }
          }
          expect([cache.length, cache.sinkTokens]).toEqual([held.length, sink]);
          expect(contents(cache)).toEqual(asBytes(planesOf(held, bytesPerValue)));
        }
      }),
      SEEDED,
    );
  });

  it("takes unaligned bytes and DataViews", () => {
    const cache = new KvCache(SHAPE);
    const planes = asBytes(planesOf([1, 2]));
    const shifted = planes.map((plane) => Uint8Array.of(255, ...plane).buffer);
    append(
      cache,
      shifted.map((buffer, i) => (i % 2 ? new DataView(buffer, 1) : new Uint8Array(buffer, 1))),
    );
    expect(contents(cache)).toEqual(planes);
  });

  it("hands out views of its own memory", () => {
    const cache = cacheHolding([1]);
    const view = cache.keys(0);
    cache.clear();
    append(cache, planesOf([2]));
    expect(view).toEqual(asBytes(planesOf([2]))[0]);
  });

  it("keeps a view's memory after the cache is collected", async () => {
    setFlagsFromString("--expose-gc");
    const collect = runInNewContext("gc");
    const { view, cache } = (() => {
      // Large enough that freeing it would unmap it.
      const cache = cacheHolding([7], { ...SHAPE, capacityTokens: 1 << 20 });
      return { view: cache.keys(0), cache: new WeakRef(cache) };
    })();
    for (let round = 0; round < 4; round++) {
      await setImmediate();
      collect();
    }
    expect(cache.deref()).toBeUndefined();
    expect(view).toEqual(asBytes(planesOf([7]))[0]);
  });
});

describe("bad input", () => {
  const FULL = [0, 1, 2, 3, 4, 5, 6, 7];

  it.each<[string, (cache: KvCache) => unknown]>([
    ["expected 24 bytes like keys[0], got 48", () => new Float32Array(12)],
    ["expected finite numbers", () => Float32Array.of(0, 0, 0, 0, 0, NaN)],
    ["expected finite numbers", () => Float32Array.of(-Infinity, 0, 0, 0, 0, 0)],
    ["its buffer is detached", () => detached(new Float32Array(6))],
    ["expected bytes, or elements of 4 bytes", () => new Uint16Array(12)],
    ["expected a typed array or a DataView", () => null],
    ["expected a copy, got a view of this cache", (cache) => cache.keys(0).subarray(0, 24)],
  ])("evicts nothing when the last block is bad: %s", (message, block) => {
    const cache = cacheHolding(FULL);
    expect(() => append(cache, [...planesOf([8]).slice(0, 3), block(cache) as any])).toThrow(
      `values[1]: ${message}`,
    );
    expect(contents(cache)).toEqual(asBytes(planesOf(FULL)));
  });

  it("refuses an fp16 infinity", () => {
    const planes = planesOf([1], 2);
    planes[1]![5] = 0xfc00;
    expect(() => append(new KvCache({ ...SHAPE, bytesPerValue: 2 }), planes)).toThrow(
      "keys[1]: expected finite",
    );
  });

  it.each<[string, (cache: KvCache) => unknown]>([
    ["for 2 layers, got 2 and 1", (cache) => append(cache, planesOf([1]).slice(1))],
    ["expected whole tokens of 24 bytes", (cache) => append(cache, Array(4).fill(new Float32Array(5)))],
    ["keys: expected an array", (cache) => cache.append(undefined as any, [])],
    ["layer: expected a whole number from 0 to 1, got 2", (cache) => cache.keys(2)],
    ["tokens: expected a whole number", (cache) => cache.makeRoom(NaN)],
    ["can never fit", (cache) => cache.makeRoom(2 ** 50)],
    ["length: expected a whole number", (cache) => cache.truncate(-1)],
    ["layers: expected a whole number from 1", () => new KvCache({ ...SHAPE, layers: 0 })],
    ["capacityTokens: expected a whole number", () => new KvCache({ ...SHAPE, capacityTokens: 2 ** 40 })],
    ["bytesPerValue: expected 2 or 4", () => new KvCache({ ...SHAPE, bytesPerValue: 3 as any })],
    ["16 GiB in all", () => new KvCache({ ...SHAPE, kvHeads: 256, headDim: 1024, capacityTokens: 1 << 20 })],
  ])("says: %s", (message, call) => {
    expect(() => call(new KvCache(SHAPE))).toThrow(message);
  });
});
