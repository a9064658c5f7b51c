import type { FreshKv, Prefill } from "../../native/index.ts";
import { range } from "../../operators/maths.ts";
import type { FrameInput } from "../../operators/retain/stream-decoder.ts";
import { StreamContext } from "../inference/stream-context.ts";
import { framePrompt } from "../inference/stream-prompt.ts";

/** A stream that can skip the decoder and take recorded keys and values, to grow long in little time. */
export class ReplayedContext extends StreamContext {
  /** While it is set, frames take their keys and values from here in turn. */
  recorded: readonly FreshKv[] | undefined;
  last: Prefill | undefined;
  /** Stands in for real attention: fixed, uneven, and unlike from head to head. */
  private ripple: Float32Array = new Float32Array();

  override async prefill(input: FrameInput): Promise<Prefill> {
    this.last = this.recorded ? this.replay(input, this.recorded) : await super.prefill(input);
    return this.last;
  }

  private replay({ frame, timeMs, tokens, worths }: FrameInput, recorded: readonly FreshKv[]): Prefill {
    const { keys, values } = recorded[frame % recorded.length] as FreshKv;
    const { kinds } = framePrompt(this.parts.codec, frame, tokens, this.policy.keepText);
    const { layers, kvHeads } = this.parts.decoder.shape;
    const length = kvHeads * (this.cache.slots + kinds.length);
    if (this.ripple.length < length + layers)
      this.ripple = new Float32Array(2 * length + layers).map((_, index) => Math.sin(index * index) ** 8);
    const attention = this.policy.steps.some(({ kind }) => kind === "heads")
      ? range(0, layers).map((layer) => this.ripple.subarray(layer, layer + length))
      : undefined;
    return { frame, timeMs, kinds, keys, values, worths, attention };
  }
}
