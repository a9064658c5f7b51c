/** One run of the decoder over a cache. */
import type { DecoderShape } from "../../models/builders/llama.ts";
import type { FreshKv, SlotLayout } from "../../native/index.ts";
import { range } from "../../operators/maths.ts";
import { floatTensor, indexTensor, int32Tensor, type Session, type Tensors, viewTensor } from "./session.ts";

/** One place in the model's input: a word piece by its id, or a row of a picture. */
export type Token = number | { key: string; embedding: Float32Array };

export interface DecoderParts {
  session: Session;
  /** Word piece ids to their embeddings, joined. */
  embedWords(ids: readonly number[]): Promise<Float32Array>;
  shape: DecoderShape;
  bytesPerValue: 2 | 4;
}

export interface Past {
  readonly slots: number;
  keys(layer: number): Uint8Array;
  values(layer: number): Uint8Array;
  layout(newTokens: number): SlotLayout;
}

export interface Step {
  /** Each follows the past, and is blind to the others. */
  branches: readonly (readonly Token[])[];
  logitRows: readonly number[];
  /** The new tokens whose attention is wanted. */
  observed?: readonly [start: number, end: number] | undefined;
}

export interface StepResult extends FreshKv {
  logits: Float32Array;
  /** For each layer, [kvHeads, slots + new tokens], summed over the observed tokens' queries. */
  attention: Float32Array[];
}

/** Low enough to hide a token, and within the range of fp16. */
const HIDDEN_BIAS: number = -30_000;

/** The first slots of a cache, which must be in time order. All are seen. */
export function firstSlots(cache: Pick<Past, "keys" | "values">, slots: number, parts: DecoderParts): Past {
  const { kvHeads, headDim } = parts.shape;
  const bytes = slots * kvHeads * headDim * parts.bytesPerValue;
  return {
    slots,
    keys: (layer: number): Uint8Array => cache.keys(layer).subarray(0, bytes),
    values: (layer: number): Uint8Array => cache.values(layer).subarray(0, bytes),
    layout: (newTokens: number): SlotLayout => plainLayout(slots, newTokens, kvHeads),
  };
}

function plainLayout(slots: number, newTokens: number, kvHeads: number): SlotLayout {
  const positions = new Int32Array((slots + newTokens) * kvHeads).map((_, index) => index / kvHeads);
  return {
    positions: [positions],
    biases: [new Float32Array(slots + newTokens)],
    biasRows: 1,
    nextPosition: slots,
  };
}

export async function runStep(parts: DecoderParts, past: Past, step: Step): Promise<StepResult> {
  const { session, shape, bytesPerValue } = parts;
  const { kvHeads } = shape;
  const embeddings = await embed(parts, step.branches.flat());
  const { slots } = past;
  const places = step.branches.flatMap((branch) => range(0, branch.length));
  const total = slots + places.length;
  const layout = past.layout(places.length);
  const positions = places.map((place) => layout.nextPosition + place);

  const bias = new Float32Array(places.length * total);
  places.forEach((place, row) => {
    const newColumns = bias.subarray(row * total + slots, (row + 1) * total);
    newColumns.fill(HIDDEN_BIAS).fill(0, row - place, row + 1);
  });
  const keyPositions = layout.positions.map((known) => {
    for (const [row, position] of positions.entries())
      known.fill(position, (slots + row) * kvHeads, (slots + row + 1) * kvHeads);
    return int32Tensor(known, [total, kvHeads]);
  });
  const keyBiases = layout.biases.map((biases) => floatTensor(biases, [layout.biasRows, 1, total]));
  const inputs: Tensors = {
    embeddings: floatTensor(embeddings, [1, places.length, shape.width]),
    attention_bias: floatTensor(bias, [places.length, total]),
    query_positions: indexTensor(positions, [1, places.length]),
    logit_rows: indexTensor(step.logitRows),
    observed_span: indexTensor(step.observed ?? [0, 0]),
  };
  const layers = range(0, shape.layers);
  const pastShape = [slots, kvHeads, shape.headDim];
  for (const layer of layers) {
    inputs[`past_keys.${layer}`] = viewTensor(past.keys(layer), bytesPerValue, pastShape);
    inputs[`past_values.${layer}`] = viewTensor(past.values(layer), bytesPerValue, pastShape);
    inputs[`key_positions.${layer}`] = keyPositions[layer % keyPositions.length] as Tensors[string];
    inputs[`key_bias.${layer}`] = keyBiases[layer % keyBiases.length] as Tensors[string];
  }
  const outputs = await session.run(inputs);
  const byLayer = <Data>(name: string): Data[] =>
    layers.map((layer) => outputs[`${name}.${layer}`]?.data as Data);
  return {
    logits: outputs.logits?.data as Float32Array,
    keys: byLayer("new_keys"),
    values: byLayer("new_values"),
    attention: byLayer("attention"),
  };
}

async function embed({ embedWords, shape }: DecoderParts, tokens: readonly Token[]): Promise<Float32Array> {
  const embeddings = await embedWords(tokens.map((token) => (typeof token === "number" ? token : 0)));
  tokens.forEach((token, place) => {
    if (typeof token !== "number") embeddings.set(token.embedding, place * shape.width);
  });
  return embeddings;
}
