import type { DecoderShape } from "../../models/builders/llama.ts";
import { KvCache } from "../../native/index.ts";
import { range } from "../../operators/maths.ts";
import { floatTensor, indexTensor, type Session, type Tensors, viewTensor } from "./session.ts";

/** One place in the model's input: a word piece by its id, or a row of a picture. */
export type Token = number | { key: string; embedding: Float32Array };

export interface DecoderParts {
  session: Session;
  /** Word piece ids to their embeddings, joined. */
  embedWords(ids: readonly number[]): Promise<Float32Array>;
  shape: DecoderShape;
  bytesPerValue: 2 | 4;
}

/** Bounds one step's time, and so how long a question waits behind it. */
const MAX_STEP_TOKENS: number = 160;
/** Low enough to hide a token, and within the range of fp16. */
const HIDDEN_BIAS: number = -30_000;

/** One running conversation with the decoder: a native KV cache, and the knowledge of what is in it. */
export class DecoderContext {
  private readonly cache: KvCache;
  /** The tokens at the start of the cache that a later prompt may reuse. */
  private reusable: (number | string)[] = [];

  constructor(
    private readonly parts: DecoderParts,
    capacityTokens: number,
    private readonly beforeStep: () => Promise<void>,
  ) {
    const { layers, kvHeads, headDim } = parts.shape;
    this.cache = new KvCache({
      layers,
      kvHeads,
      headDim,
      capacityTokens,
      bytesPerValue: parts.bytesPerValue,
    });
  }

  /** Reads the tokens that open every prompt, and pins them as the attention sink. */
  async prime(tokens: readonly Token[]): Promise<void> {
    await this.extend(tokens);
    this.cache.markSink();
  }

  /** Reads what follows the sink, skipping the start that it shares with the last prompt. Gives the next logits. */
  async read(prompt: readonly Token[]): Promise<Float32Array> {
    const { sinkTokens } = this.cache;
    let shared = 0;
    // The last token always runs, for its logits.
    while (
      shared < prompt.length - 1 &&
      keyOf(prompt[shared] as Token) === this.reusable[sinkTokens + shared]
    )
      shared++;
    this.cache.truncate(sinkTokens + shared);
    this.reusable.length = sinkTokens + shared;
    for (let start = shared; ; start += MAX_STEP_TOKENS) {
      const logits = await this.extend(prompt.slice(start, start + MAX_STEP_TOKENS));
      if (start + MAX_STEP_TOKENS >= prompt.length) return logits;
    }
  }

  /** Adds tokens, evicting old ones if need be. Gives the next logits. */
  async extend(tokens: readonly Token[]): Promise<Float32Array> {
    if (this.cache.makeRoom(tokens.length) > 0) this.reusable.length = this.cache.sinkTokens;
    const outputs = await this.step([tokens], [tokens.length - 1]);
    const fresh = (kind: string): ArrayBufferView[] =>
      range(0, this.parts.shape.layers).map(
        (layer) => outputs[`new_${kind}.${layer}`]?.data as ArrayBufferView,
      );
    const isWhole = this.reusable.length === this.cache.length;
    this.cache.append(fresh("keys"), fresh("values"));
    if (isWhole) this.reusable.push(...tokens.map(keyOf));
    return outputs.logits?.data as Float32Array;
  }

  /** Tries several continuations in one step, each blind to the others, and keeps none. Gives each token's logits. */
  async branch(branches: readonly (readonly number[])[]): Promise<Float32Array[]> {
    const rows = range(0, branches.flat().length);
    if (rows.length === 0) return [];
    const logits = (await this.step(branches, rows)).logits?.data as Float32Array;
    const vocabulary = logits.length / rows.length;
    return rows.map((row) => logits.subarray(row * vocabulary, (row + 1) * vocabulary));
  }

  private async step(
    branches: readonly (readonly Token[])[],
    logitRows: readonly number[],
  ): Promise<Tensors> {
    await this.beforeStep();
    const { session, shape, bytesPerValue } = this.parts;
    const past = this.cache.length;
    const positions = branches.flatMap((branch) => range(past, past + branch.length));
    const total = past + positions.length;
    const bias = new Float32Array(positions.length * total);
    positions.forEach((position, row) => {
      const newColumns = bias.subarray(row * total + past, (row + 1) * total);
      newColumns.fill(HIDDEN_BIAS).fill(0, row - (position - past), row + 1);
    });
    const inputs: Tensors = {
      embeddings: floatTensor(await this.embed(branches.flat()), [1, positions.length, shape.width]),
      attention_bias: floatTensor(bias, [positions.length, total]),
      query_positions: indexTensor(positions, [1, positions.length]),
      key_positions: indexTensor([...range(0, past), ...positions], [1, total]),
      logit_rows: indexTensor(logitRows),
    };
    const pastShape = [past, shape.kvHeads, shape.headDim];
    for (let layer = 0; layer < shape.layers; layer++) {
      inputs[`past_keys.${layer}`] = viewTensor(this.cache.keys(layer), bytesPerValue, pastShape);
      inputs[`past_values.${layer}`] = viewTensor(this.cache.values(layer), bytesPerValue, pastShape);
    }
    return session.run(inputs);
  }

  private async embed(tokens: readonly Token[]): Promise<Float32Array> {
    const embeddings = await this.parts.embedWords(
      tokens.map((token) => (typeof token === "number" ? token : 0)),
    );
    tokens.forEach((token, place) => {
      if (typeof token !== "number") embeddings.set(token.embedding, place * this.parts.shape.width);
    });
    return embeddings;
  }
}

function keyOf(token: Token): number | string {
  return typeof token === "number" ? token : token.key;
}
