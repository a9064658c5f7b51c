/** The stream cache as plain lists in time order, with no slots. */
import {
  type CachePolicy,
  type HeadsStep,
  type HeldFrame,
  type InterStep,
  type IntraStep,
  type KvBlock,
  type Prefill,
  type StreamShape,
  TOKEN_KINDS,
  type WorthStep,
} from "../../native/index.ts";
import { bytesOf, decode, encode, lengthOf, ranked, sum, unit } from "./stream-reference-numbers.ts";
import {
  chooseByHead,
  chooseBySinkAttention,
  chooseByValueNorm,
  choosePairs,
  chooseRepeated,
  keySum,
  mostRedundant,
  type Pair,
  type Token,
} from "./stream-reference-steps.ts";

export type AttentionOf = (layer: number, head: number, token: Token) => number;

export interface ReferenceBlock extends Omit<KvBlock, "tokens" | "bytes"> {
  tokens: Token[];
}

const visualOf = (tokens: Token[]): Token[] => tokens.filter((token) => token.isVisual);
const visualOfEach = (frames: Token[][]): Token[][] =>
  frames.map(visualOf).filter((frame) => frame.length > 0);

/** Without the opening prompt. */
function byFrame(tokens: Token[]): Token[][] {
  const frames: Token[][] = [];
  for (const token of tokens) {
    if (token.frame === frames.at(-1)?.[0]?.frame) frames.at(-1)!.push(token);
    else if (token.frame >= 0) frames.push([token]);
  }
  return frames;
}

export class ReferenceCache {
  readonly shape: StreamShape;
  readonly policy: CachePolicy;
  /** One for all heads, or one for each layer and head. */
  readonly tracks: Token[][];
  /** Of the frames that are held, oldest first. */
  readonly #timesMs = new Map<number, number>();
  readonly #headsStep: HeadsStep | undefined;

  constructor(shape: StreamShape, policy: CachePolicy) {
    this.shape = shape;
    this.policy = policy;
    this.#headsStep = policy.steps.find((step) => step.kind === "heads");
    this.tracks = Array.from({ length: this.#headsStep ? shape.layers * shape.kvHeads : 1 }, () => []);
  }

  get tokens(): number {
    return Math.ceil(sum(this.tracks.map((track) => track.length)) / this.tracks.length);
  }

  get slots(): number {
    return Math.max(...this.tracks.map((track) => track.length));
  }

  track(layer: number, head: number): Token[] {
    return this.tracks[this.#headsStep ? layer * this.shape.kvHeads + head : 0]!;
  }

  positions(track: Token[]): number[] {
    const gap = this.slots - track.length;
    return track.map((token, i) => (i < this.policy.sinkTokens || token.frame < 0 ? i : i + gap));
  }

  frames(): HeldFrame[] {
    const counts = new Map<number, number>();
    for (const track of this.tracks)
      for (const { frame } of track) counts.set(frame, (counts.get(frame) ?? 0) + 1);
    const recent = this.#recentFrames();
    return [...this.#timesMs].map(([frame, timeMs]) => ({
      frame,
      timeMs,
      tokens: Math.ceil((counts.get(frame) ?? 0) / this.tracks.length),
      region: this.#sink().some((token) => token.frame === frame)
        ? "sink"
        : recent.has(frame)
          ? "recent"
          : "mutable",
    }));
  }

  append(prefill: Prefill, attention: AttentionOf): ReferenceBlock[] {
    const fresh = this.#keptTokens(prefill);
    for (const track of this.tracks) track.push(...fresh);
    if (prefill.frame !== null && fresh.length > 0) this.#timesMs.set(prefill.frame, prefill.timeMs);

    let blocks: ReferenceBlock[] = [];
    if (this.#headsStep) {
      this.#shareAmongHeads(this.#headsStep, attention);
    } else {
      blocks = this.#runSteps(
        new Map([...this.#timesMs.keys()].map((frame, i) => [frame, prefill.worths?.[i] ?? 1])),
      );
      this.#remove(this.#mutable().slice(0, this.#excess()));
    }
    for (const { frame, tokens } of this.frames()) if (tokens === 0) this.#timesMs.delete(frame);
    return blocks;
  }

  #keptTokens({ keys, values, kinds, frame }: Prefill): Token[] {
    const { kvHeads, headDim, bytesPerValue } = this.shape;
    const slotBytes = kvHeads * headDim * bytesPerValue;
    return [...kinds].flatMap((kind, place) => {
      if (kind === TOKEN_KINDS.passing) return [];
      const own = (plane: ArrayBufferView): Uint8Array =>
        bytesOf(plane).slice(place * slotBytes, (place + 1) * slotBytes);
      const key = decode(own(keys[0]!), bytesPerValue);
      return {
        frame: frame ?? -1,
        place,
        isVisual: kind === TOKEN_KINDS.visual,
        keys: keys.map(own),
        values: values.map(own),
        unitKey: unit(key),
        keyLength: lengthOf(key),
      };
    });
  }

  #excess(): number {
    return Math.max(0, this.tokens - this.shape.budgetTokens);
  }

  #sink(): Token[] {
    return this.tracks[0]!.slice(0, this.policy.sinkTokens);
  }

  #recentFrames(): Set<number> {
    return new Set([...this.#timesMs.keys()].reverse().slice(0, this.policy.recentFrames));
  }

  #mutable(track: Token[] = this.tracks[0]!): Token[] {
    const recent = this.#recentFrames();
    return track.slice(this.policy.sinkTokens).filter((token) => !recent.has(token.frame));
  }

  #remove(tokens: Token[], track: number = 0): void {
    const gone = new Set(tokens);
    this.tracks[track] = this.tracks[track]!.filter((token) => !gone.has(token));
  }

  /** A frame's markers go with its last visual token. */
  #removeVisual(tokens: Token[]): void {
    this.#remove(tokens);
    const touched = new Set(tokens.map((token) => token.frame));
    this.#remove(
      byFrame(this.#mutable())
        .filter((frame) => touched.has(frame[0]!.frame) && visualOf(frame).length === 0)
        .flat(),
    );
  }

  #runSteps(worths: Map<number, number>): ReferenceBlock[] {
    const firstExcess = this.#excess();
    for (;;) {
      const tokensBefore = this.tokens;
      for (const step of this.policy.steps) {
        if (this.#excess() === 0) return [];
        const count = Math.min(this.#excess(), Math.ceil(firstExcess * ("share" in step ? step.share : 1)));
        if (step.kind === "offload") return this.#offload();
        if (step.kind === "intra") this.#intra(step, count);
        if (step.kind === "inter") this.#inter(step, count);
        if (step.kind === "worth") this.#thinByWorth(step, worths, count);
        if (step.kind === "cleanup") {
          this.#remove(
            byFrame(this.#mutable())
              .filter((frame) => visualOf(frame).length <= step.maxTokens)
              .flat(),
          );
        }
      }
      if (this.tokens === tokensBefore) return [];
    }
  }

  #intra(step: IntraStep, count: number): void {
    const frames = visualOfEach(byFrame(this.#mutable()));
    if (step.scorer === "value-norm") {
      this.#removeVisual(chooseByValueNorm(frames, this.shape, count));
    } else if (step.scorer === "sink-attention") {
      this.#removeVisual(chooseBySinkAttention(frames, this.#sink(), step, this.shape, count));
    } else {
      const pairs = choosePairs(frames, step, count);
      if (step.reducer === "merge") for (const pair of pairs) this.#merge(pair);
      this.#removeVisual(pairs.map((pair) => pair.goes));
    }
  }

  #merge({ goes, stays }: Pair): void {
    const { bytesPerValue } = this.shape;
    stays.values = stays.values.map((bytes, layer) => {
      const other = decode(goes.values[layer]!, bytesPerValue);
      return encode(
        decode(bytes, bytesPerValue).map((x, i) => (x + other[i]!) / 2),
        bytesPerValue,
      );
    });
  }

  #inter(step: InterStep, count: number): void {
    const frames = visualOfEach(byFrame(this.#mutable()));
    const following = visualOfEach(byFrame(this.tracks[0]!.slice(this.policy.sinkTokens)))[frames.length];
    this.#removeVisual(chooseRepeated(frames, following, step, count));
  }

  #thinByWorth(step: WorthStep, worths: Map<number, number>, count: number): void {
    const goalTokens = this.tokens - count;
    while (this.tokens > goalTokens) {
      const scored = byFrame(this.#mutable()).map((frame) => ({
        frame,
        score: -worths.get(frame[0]!.frame)! / visualOf(frame).length,
      }));
      const frame = ranked(scored)[0]?.frame;
      if (frame === undefined) return;
      if (visualOf(frame).length <= step.minTokens) this.#remove(frame);
      else this.#removeVisual([mostRedundant(visualOf(frame))]);
    }
  }

  #offload(): ReferenceBlock[] {
    const blocks: ReferenceBlock[] = [];
    for (const tokens of byFrame(this.#mutable())) {
      if (this.#excess() === 0) break;
      const { frame, unitKey } = tokens[0]!;
      blocks.push({
        frame,
        timeMs: this.#timesMs.get(frame)!,
        tokens,
        keySum: keySum(tokens, unitKey.length),
      });
      this.#remove(tokens);
    }
    return blocks;
  }

  #shareAmongHeads(step: HeadsStep, attention: AttentionOf): void {
    const { layers, kvHeads, budgetTokens } = this.shape;
    if (this.#excess() === 0 && this.slots <= step.maxHeadRatio * budgetTokens) return;
    const meanTokens = budgetTokens - (this.tracks[0]!.length - this.#mutable().length);
    for (let layer = 0; layer < layers; layer++) {
      const heads = Array.from({ length: kvHeads }, (_, head) => this.#mutable(this.track(layer, head)));
      const going = chooseByHead(heads, (head, token) => attention(layer, head, token), step, meanTokens);
      for (const [head, tokens] of going.entries()) this.#remove(tokens, layer * kvHeads + head);
    }
  }
}
