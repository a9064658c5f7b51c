import { describe, expect, it } from "vitest";
import { type PolicyStep, type Prefill, StreamCache } from "../../native/index.ts";
import {
  Feed,
  HEADS,
  inter,
  intra,
  OFFLOAD,
  policyOf,
  restoredCopy,
  SHAPE,
  snapshot,
  WORTH,
} from "./stream-support.ts";
import { detached } from "./support.ts";

/** A full cache with a view open, and a prefill that it would take. */
function setUp(step: PolicyStep, shape = SHAPE) {
  const cache = new StreamCache(shape, policyOf(step));
  const feed = new Feed(shape);
  const blocks = feed.fill(cache, 12).map((block) => block.bytes);
  const prefill = feed.next(cache);
  cache.openView([]);
  cache.extendView(feed.fresh(2));
  const expectRefusal = (action: () => unknown, type: ErrorConstructor, message: string | RegExp) => {
    const before = snapshot(cache, shape);
    expect(action).toThrow(type);
    expect(action).toThrow(message);
    expect(snapshot(cache, shape)).toEqual(before);
  };
  return { cache, feed, blocks, prefill, expectRefusal };
}

function withFloat(view: ArrayBufferView, value: number) {
  return new Float32Array(view.buffer.slice(0)).fill(value, -1);
}

/** A copy of the list that runs `action` when its last item is read. */
function withGetter<Item>(list: readonly Item[], action: () => void) {
  return Object.defineProperty([...list], list.length - 1, {
    get: () => {
      action();
      return list.at(-1);
    },
  });
}

describe("append", () => {
  it.each<[string, PolicyStep, (good: Prefill, cache: StreamCache) => object, ErrorConstructor]>([
    ["for 2 layers, got 1 and 2", WORTH, ({ keys }) => ({ keys: keys.slice(1) }), RangeError],
    ["keys: expected an array", WORTH, () => ({ keys: null }), TypeError],
    [
      "keys[0]: expected whole tokens",
      WORTH,
      ({ keys }) => ({ keys: [new Uint8Array(5), keys[1]] }),
      RangeError,
    ],
    ["like keys[0]", WORTH, ({ values }) => ({ values: [values[0], new Uint8Array(48)] }), RangeError],
    [
      "keys[1]: expected finite",
      WORTH,
      ({ keys }) => ({ keys: [keys[0], withFloat(keys[1]!, Number.NaN)] }),
      RangeError,
    ],
    [
      "values[0]: expected finite",
      WORTH,
      ({ values }) => ({ values: [withFloat(values[0]!, -1 / 0), values[1]] }),
      RangeError,
    ],
    [
      "keys[0]: its buffer is detached",
      WORTH,
      ({ keys }) => ({ keys: [detached(new Uint8Array(48)), keys[1]] }),
      TypeError,
    ],
    [
      "a view of this cache",
      WORTH,
      ({ keys }, cache) => ({ keys: [keys[0], cache.keys(0).subarray(0, keys[0]!.byteLength)] }),
      RangeError,
    ],
    [
      "frame: expected a number above",
      WORTH,
      (_, cache) => ({ frame: cache.frames().at(-1)!.frame }),
      RangeError,
    ],
    ["frame: expected a whole number", WORTH, () => ({ frame: 99.5 }), RangeError],
    ["frame: expected a number", WORTH, () => ({ frame: undefined }), TypeError],
    ["the opening prompt must come first", WORTH, () => ({ frame: null }), RangeError],
    ["timeMs", WORTH, () => ({ timeMs: Number.NaN }), RangeError],
    ["kinds: expected a Uint8Array", WORTH, ({ kinds }) => ({ kinds: [...kinds] }), TypeError],
    ["kinds: expected one for each", WORTH, ({ kinds }) => ({ kinds: kinds.subarray(1) }), RangeError],
    ["kinds: expected 0, 1 or 2, got 3", WORTH, ({ kinds }) => ({ kinds: kinds.with(0, 3) }), RangeError],
    [
      "15 tokens are kept, but maxFrameTokens is 14",
      WORTH,
      () => ({ ...new Feed(SHAPE).fresh(15), kinds: new Uint8Array(15).fill(2) }),
      RangeError,
    ],
    ["worths: a worth step needs them", WORTH, () => ({ worths: undefined }), RangeError],
    [
      "for the held frames and this one",
      WORTH,
      ({ worths }) => ({ worths: worths!.subarray(1) }),
      RangeError,
    ],
    ["finite numbers above 0", WORTH, ({ worths }) => ({ worths: worths!.with(0, 0) }), RangeError],
    ["worths: expected finite", WORTH, ({ worths }) => ({ worths: worths!.with(-1, 1 / 0) }), RangeError],
    ["attention: a heads step needs it", HEADS, () => ({ attention: undefined }), RangeError],
    ["attention: expected 2 layers, got 0", HEADS, () => ({ attention: [] }), RangeError],
    [
      "[kvHeads, slots + tokens]",
      HEADS,
      ({ attention }) => ({ attention: attention!.map((a) => a.subarray(1)) }),
      RangeError,
    ],
    [
      "attention[0]: expected finite",
      HEADS,
      ({ attention }) => ({ attention: attention!.map((a) => a.with(3, Number.NaN)) }),
      RangeError,
    ],
    [
      "attention[0]: expected a Float32Array",
      HEADS,
      ({ attention }) => ({ attention: attention!.map((a) => Float64Array.from(a)) }),
      TypeError,
    ],
  ])("says %j and changes nothing", (message, step, spoil, type) => {
    const { cache, prefill, expectRefusal } = setUp(step);
    const bad = { ...prefill, ...spoil(prefill, cache) };
    expectRefusal(() => cache.append(bad), type, message);
    cache.append(prefill);
    expect(cache.frames().at(-1)!.frame).toBe(prefill.frame);
  });

  it("refuses fp16 infinity, and a prompt over the budget", () => {
    const { cache, prefill, expectRefusal } = setUp(WORTH, { ...SHAPE, bytesPerValue: 2 });
    const keys = prefill.keys.map((plane) => new Uint16Array(plane.buffer).with(-1, 0x7c00));
    expectRefusal(() => cache.append({ ...prefill, keys }), RangeError, "keys[0]: expected finite");
    const prompt = {
      ...new Feed(SHAPE).fresh(61),
      frame: null,
      timeMs: 0,
      kinds: new Uint8Array(61).fill(1),
    };
    expect(() => new StreamCache(SHAPE, policyOf()).append(prompt)).toThrow(
      "61 tokens are kept, but budgetTokens is 60",
    );
  });

  it("survives getters that detach a buffer, throw, or release the cache", () => {
    const { cache, prefill, expectRefusal } = setUp(HEADS);
    const appendWhile = (action: () => void) => () =>
      cache.append({ ...prefill, values: withGetter(prefill.values, action) });
    expectRefusal(
      appendWhile(() => BigInt(0.5)),
      RangeError,
      "BigInt",
    );
    const attention = prefill.attention![0] as Float32Array<ArrayBuffer>;
    expectRefusal(
      appendWhile(() => attention.length > 0 && detached(attention)),
      TypeError,
      "attention[0]: its buffer is detached",
    );
    const rest = {
      ...prefill,
      attention: undefined,
      values: withGetter(prefill.values, () => cache.release()),
    };
    expect(() => cache.append(rest)).toThrow("released");
  });

  it.each([intra("cosine"), intra("value-norm"), intra("sink-attention"), inter("cosine"), WORTH, OFFLOAD])(
    "keeps its budget when NaN is written into the live memory, case %#",
    (step) => {
      const { cache, feed } = setUp(step);
      cache.closeView();
      for (let i = 0; i < 5; i++) {
        cache.keys(0).fill(255);
        cache.values(0).fill(255);
        feed.fill(cache, 1);
        expect(cache.tokens).toBeLessThanOrEqual(SHAPE.budgetTokens);
      }
    },
  );
});

describe("views", () => {
  it("refuse bad frames, sizes and counts", () => {
    const { cache, feed, blocks, expectRefusal } = setUp(OFFLOAD);
    expectRefusal(() => cache.openView([1.5]), RangeError, "frames[0]");
    expectRefusal(() => cache.openView(3 as any), TypeError, "frames: expected an array");
    expectRefusal(() => cache.openView([], [[] as any]), TypeError, "blocks[0]: expected a Uint8Array");
    expectRefusal(() => cache.openView([], [blocks[0]!, blocks[0]!]), RangeError, "is given twice");
    expectRefusal(() => cache.openView([], blocks), RangeError, "but viewTokens is 40");
    expectRefusal(
      () => cache.extendView(feed.fresh(39)),
      RangeError,
      "needs 41 spare slots, but viewTokens is 40",
    );
    expectRefusal(() => cache.truncateView(3), RangeError, "ownTokens: expected 0 to 2, got 3");
    expectRefusal(() => cache.layout(65_537), RangeError, "newTokens");
    expectRefusal(() => cache.held(2), RangeError, "layer");
    expectRefusal(() => cache.held(0, 3), RangeError, "head");
    expectRefusal(() => cache.keys(-1), RangeError, "layer");
    const first = blocks[0]!.slice();
    const list = withGetter([first, blocks[1]!], () => first.length > 0 && detached(first));
    expectRefusal(() => cache.openView([], list), TypeError, "blocks[0]: its buffer is detached");
    cache.closeView();
    expectRefusal(() => cache.extendView(feed.fresh(1)), RangeError, "no view is open");
    expectRefusal(() => cache.truncateView(0), RangeError, "no view is open");
  });

  it("refuse a block that is damaged, foreign, or for a cache of another kind", () => {
    const { cache, blocks, expectRefusal } = setUp(OFFLOAD);
    const block = blocks[0]!;
    const opening = (bytes: Uint8Array) => () => cache.openView([], [bytes]);
    for (let i = 0; i < block.length; i += 7) {
      expect(opening(block.with(i, block[i]! ^ 4))).toThrow(RangeError);
      expect(opening(block.subarray(0, i))).toThrow(RangeError);
    }
    expectRefusal(
      opening(block.with(60, block[60]! ^ 1)),
      RangeError,
      "blocks[0]: damaged: its checksum is wrong",
    );
    expectRefusal(opening(block.with(4, 2)), RangeError, "expected format version 1, got 2");
    expectRefusal(opening(setUp(OFFLOAD).cache.saveState()), RangeError, "expected an offloaded block");
    expectRefusal(
      opening(setUp(OFFLOAD, { ...SHAPE, headDim: 2 }).blocks[0]!),
      RangeError,
      "made with headDim 2, but this cache has 4",
    );
    const perHead = setUp(HEADS);
    perHead.expectRefusal(
      () => perHead.cache.openView([], [block]),
      RangeError,
      "per-head budgets take none",
    );
    perHead.expectRefusal(() => perHead.cache.keySums(), RangeError, "no key sums");
  });

  it("show a frame once when it is both held and given as a block", () => {
    const cache = new StreamCache(SHAPE, policyOf(OFFLOAD));
    const feed = new Feed(SHAPE);
    feed.fill(cache, 4);
    const earlier = restoredCopy(cache, SHAPE, policyOf(OFFLOAD));
    const block = feed.fill(cache, 6)[0]!;
    earlier.openView(undefined, [block.bytes]);
    expect(earlier.slots).toBe(earlier.tokens + block.tokens);
    expect(earlier.layout(0).nextPosition).toBe(earlier.tokens);
  });
});

describe("restoring", () => {
  it("refuses damaged state, other settings, and a cache in use", () => {
    const { cache, expectRefusal } = setUp(HEADS);
    const state = cache.saveState();
    const blank = new StreamCache(SHAPE, policyOf(HEADS));
    for (let i = 0; i < state.length; i += 13) {
      expect(() => blank.restoreState(state.with(i, state[i]! ^ 1))).toThrow(/^state: /);
      expect(() => blank.restoreState(state.subarray(0, i))).toThrow(RangeError);
    }
    expect(blank.slots).toBe(0);
    expect(() =>
      new StreamCache({ ...SHAPE, budgetTokens: 61 }, policyOf(HEADS)).restoreState(state),
    ).toThrow("made with budgetTokens 60, but this cache has 61");
    expect(() => new StreamCache(SHAPE, policyOf()).restoreState(state)).toThrow("separate head budgets");
    expectRefusal(() => cache.restoreState(state), RangeError, "only a new cache");
    expectRefusal(
      () => cache.restoreLayer(0, cache.keys(0), cache.values(0)),
      RangeError,
      "after restoreState",
    );
  });

  it("refuses bad layers, and any use until all have come", () => {
    const { cache, prefill } = setUp(WORTH);
    const copy = new StreamCache(SHAPE, policyOf(WORTH));
    copy.restoreState(cache.saveState());
    const [keys, values] = [cache.keys(1).slice(), cache.values(1).slice()];
    copy.restoreLayer(0, cache.keys(0), cache.values(0));
    expect(() => copy.restoreLayer(2, keys, values)).toThrow("layer: expected a whole number from 0 to 1");
    expect(() => copy.restoreLayer(1, keys, values.subarray(48))).toThrow(/values: expected \d+ bytes/);
    expect(() => copy.restoreLayer(1, keys.slice().fill(255), values)).toThrow("keys: expected finite");
    for (const use of [
      () => copy.append(prefill),
      () => copy.layout(1),
      () => copy.openView(),
      () => copy.saveState(),
    ]) {
      expect(use).toThrow("layer 1 has not been restored yet");
    }
    copy.restoreLayer(1, keys, values);
    expect(snapshot(copy, SHAPE)).toEqual(snapshot(cache, SHAPE));
  });
});

describe("release", () => {
  it("empties the memory, leaves old views readable, and refuses further use", () => {
    const { cache, prefill } = setUp(WORTH);
    const state = setUp(WORTH).cache.saveState();
    const keys = cache.keys(0);
    cache.release();
    cache.release();
    cache.closeView();
    expect([cache.slots, cache.tokens]).toEqual([0, 0]);
    expect(new Set(keys)).toEqual(new Set([0]));
    const uses = [
      () => cache.append(prefill),
      () => cache.keys(0),
      () => cache.layout(1),
      () => cache.frames(),
      () => cache.keySums(),
      () => cache.held(),
      () => cache.openView(),
      () => cache.extendView(prefill),
      () => cache.truncateView(0),
      () => cache.saveState(),
      () => cache.restoreState(state),
      () => cache.restoreLayer(0, keys, keys),
    ];
    for (const use of uses) expect(use).toThrow("this cache has been released");
  });
});
