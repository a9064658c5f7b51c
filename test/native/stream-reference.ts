/** Feeds the same prefills to the native cache and to the plain reference, and throws where they differ. */
import assert from "node:assert/strict";
import {
  type CachePolicy,
  type HeldTokens,
  type KvBlock,
  type Prefill,
  StreamCache,
  type StreamShape,
} from "../../native/index.ts";
import { type AttentionOf, type ReferenceBlock, ReferenceCache } from "./stream-reference-cache.ts";
import { keySum } from "./stream-reference-steps.ts";

const tokenName = (frame: number, place: number): string => `${frame}:${place}`;
const tokenNames = ({ frames, places }: HeldTokens): string[] =>
  Array.from(frames, (frame, i) => tokenName(frame, places[i]!));

/** A StreamCache that checks itself after each `append`, so it can stand in for one. It starts empty. */
export class CheckedStreamCache extends StreamCache {
  readonly reference: ReferenceCache;
  /** Every frame that has been offloaded, with the tokens that it should hold. */
  readonly offloaded: (ReferenceBlock & { bytes: Uint8Array })[] = [];

  constructor(shape: StreamShape, policy: CachePolicy) {
    super(shape, policy);
    this.reference = new ReferenceCache(shape, policy);
  }

  override append(prefill: Prefill): KvBlock[] {
    const attention = this.#attentionOf(prefill);
    const blocks = super.append(prefill);
    const expected = this.reference.append(prefill, attention);
    this.check();
    assert.deepEqual(
      blocks.map(({ bytes: _, ...block }) => block),
      expected.map((block) => ({ ...block, tokens: block.tokens.length })),
    );
    this.offloaded.push(...expected.map((block, i) => ({ ...block, bytes: blocks[i]!.bytes })));
    return blocks;
  }

  /** Compares the kept tokens, their positions, every byte of their keys and values, and the frames. */
  check(): void {
    const { reference } = this;
    const { layers, kvHeads, headDim } = reference.shape;
    for (let layer = 0; layer < layers; layer++) {
      for (let head = 0; head < kvHeads; head++) this.#checkHead(layer, head);
    }
    assert.equal(this.tokens, reference.tokens);
    assert.equal(this.slots, reference.slots);
    assert.deepEqual(this.frames(), reference.frames());
    if (reference.policy.steps[0]?.kind === "heads") return;
    const sums = reference.frames().flatMap(({ frame }) => [
      ...keySum(
        reference.track(0, 0).filter((token) => token.frame === frame),
        kvHeads * headDim,
      ),
    ]);
    assert.deepEqual(this.keySums(), Float32Array.from(sums));
  }

  #checkHead(layer: number, head: number): void {
    const { kvHeads, headDim, bytesPerValue } = this.reference.shape;
    const rowBytes = headDim * bytesPerValue;
    const held = this.held(layer, head);
    const track = this.reference.track(layer, head);
    assert.deepEqual(
      tokenNames(held),
      track.map(({ frame, place }) => tokenName(frame, place)),
    );
    assert.deepEqual([...held.positions], this.reference.positions(track));
    for (const side of ["keys", "values"] as const) {
      const { buffer, byteOffset, length } = this[side](layer);
      const plane = Buffer.from(buffer, byteOffset, length);
      for (const [i, token] of track.entries()) {
        const start = (held.slots[i]! * kvHeads + head) * rowBytes;
        if (
          plane.compare(
            token[side][layer]!,
            head * rowBytes,
            (head + 1) * rowBytes,
            start,
            start + rowBytes,
          ) !== 0
        ) {
          assert.fail(
            `token ${tokenName(token.frame, token.place)} has the wrong ${side} in layer ${layer}, head ${head}`,
          );
        }
      }
    }
  }

  /** The reference has no slots, so this notes which column is whose before the native cache moves them. */
  #attentionOf({ attention, frame, kinds }: Prefill): AttentionOf {
    if (attention === undefined) return () => 0;
    const { shape, slots } = this.reference;
    const columns = Array.from({ length: shape.layers * shape.kvHeads }, (_, track) => {
      const held = this.held(Math.floor(track / shape.kvHeads), track % shape.kvHeads);
      return new Map(tokenNames(held).map((name, i) => [name, held.slots[i]!]));
    });
    return (layer, head, token) => {
      const column =
        token.frame === frame
          ? slots + token.place
          : columns[layer * shape.kvHeads + head]!.get(tokenName(token.frame, token.place))!;
      return attention[layer]![head * (slots + kinds.length) + column]!;
    };
  }
}
