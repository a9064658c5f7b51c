/** Whisper (Radford et al., 2022): an encoder of one 30 s window, and a decoder that takes one token a step. */
import { join } from "node:path";
import { z } from "zod";
import type { Graph, Value } from "../onnx/graph.ts";
import { type Layer, lookUp, spikyLinear } from "../onnx/linear.ts";
import { Safetensors } from "../weights/safetensors.ts";
import { type BuildJob, readConfig, writeGraph } from "./builder.ts";
import { type EncoderShape, encode, layerNorm, readLayer, stackLayers } from "./encoder.ts";

export interface WhisperShape {
  encoder: EncoderShape;
  decoder: EncoderShape;
  melBands: number;
  /** The encoder halves its frames to this many. */
  audioTokens: number;
  maxTextTokens: number;
}

const configSchema: z.ZodType<WhisperShape> = z
  .object({
    model_type: z.literal("whisper"),
    d_model: z.int(),
    encoder_attention_heads: z.int(),
    encoder_layers: z.int(),
    decoder_attention_heads: z.int(),
    decoder_layers: z.int(),
    num_mel_bins: z.int(),
    max_source_positions: z.int(),
    max_target_positions: z.int(),
  })
  .transform((config) => {
    const common = { width: config.d_model, epsilon: 1e-5, gelu: "none" } as const;
    return {
      encoder: { ...common, heads: config.encoder_attention_heads, layers: config.encoder_layers },
      decoder: { ...common, heads: config.decoder_attention_heads, layers: config.decoder_layers },
      melBands: config.num_mel_bins,
      audioTokens: config.max_source_positions,
      maxTextTokens: config.max_target_positions,
    };
  });

export function readWhisperShape(folder: string): WhisperShape {
  return readConfig(folder, configSchema);
}

export function buildWhisper(job: BuildJob): void {
  const shape = readWhisperShape(job.sourceFolder);
  using file = new Safetensors(join(job.sourceFolder, "model.safetensors"));
  writeGraph(job, "encoder", (graph) => buildEncoder(graph, file, shape));
  writeGraph(job, "decoder", (graph) => buildDecoder(graph, file, shape));
}

/** Whisper's keys have no bias. */
function read(file: Safetensors, name: string): Required<Layer> {
  if (!name.endsWith("k_proj")) return readLayer(file, `model.${name}`);
  const weights = file.matrix(`model.${name}.weight`);
  return { weights, bias: new Float32Array(weights.rows) };
}

/** Gives each decoder layer's cross-attention keys and values, which then serve every step. */
function buildEncoder(graph: Graph, file: Safetensors, shape: WhisperShape): void {
  const { encoder, decoder, audioTokens } = shape;
  const convolve = (input: Value, name: string, stride: number): Value => {
    const { weights, bias } = read(file, `encoder.${name}`);
    const kernel = graph.floats(weights.data, [weights.rows, weights.columns / 3, 3]);
    const attributes = { pads: [1, 1], strides: [stride] };
    return graph.op("Gelu", [graph.op("Conv", [input, kernel, graph.floats(bias)], attributes)]);
  };
  const features = graph.floatInput("features", [1, shape.melBands, 2 * audioTokens]);
  const tokens = graph.transpose(convolve(convolve(features, "conv1", 1), "conv2", 2), [0, 2, 1]);
  const positions = file.vector("model.encoder.embed_positions.weight");
  const placed = graph.op("Add", [tokens, graph.floats(positions, [audioTokens, encoder.width])]);
  const encoded = encode(graph, placed, encoder, (layer) => {
    const part = (name: string): Required<Layer> => read(file, `encoder.layers.${layer}.${name}`);
    return {
      attentionNorm: part("self_attn_layer_norm"),
      query: part("self_attn.q_proj"),
      key: part("self_attn.k_proj"),
      value: part("self_attn.v_proj"),
      attentionOut: part("self_attn.out_proj"),
      feedNorm: part("final_layer_norm"),
      feedIn: part("fc1"),
      feedOut: part("fc2"),
    };
  });
  const heard = layerNorm(graph, encoded, read(file, "encoder.layer_norm"), encoder.epsilon);
  for (let layer = 0; layer < decoder.layers; layer++) {
    const parts = ["k", "v"].map((name) => read(file, `decoder.layers.${layer}.encoder_attn.${name}_proj`));
    const both = spikyLinear(graph, heard, stackLayers(parts));
    const [keys, values] = graph.split(both, [decoder.width, decoder.width]);
    const ports = cacheShape(decoder, audioTokens);
    graph.output(`audio_keys.${layer}`, byHead(graph, keys, decoder), graph.floatType, ports);
    graph.output(`audio_values.${layer}`, byHead(graph, values, decoder), graph.floatType, ports);
  }
}

function buildDecoder(graph: Graph, file: Safetensors, { decoder, audioTokens }: WhisperShape): void {
  const words = file.matrix("model.decoder.embed_tokens.weight");
  const places = file.matrix("model.decoder.embed_positions.weight");
  let stream = graph.op("Add", [
    lookUp(graph, words, graph.input("token", "int64", [1, 1])),
    lookUp(graph, places, graph.input("position", "int64", [1, 1])),
  ]);
  for (let layer = 0; layer < decoder.layers; layer++) {
    const part = (name: string): Required<Layer> => read(file, `decoder.layers.${layer}.${name}`);
    const normed = (name: string): Value => layerNorm(graph, stream, part(name), decoder.epsilon);
    const add = (input: Value, name: string): void => {
      stream = graph.op("Add", [stream, spikyLinear(graph, input, part(name))]);
    };
    const cache = (name: string, tokens: number | string): Value =>
      graph.input(`${name}.${layer}`, graph.floatType, cacheShape(decoder, tokens));
    const extend = (name: string, latest: Value): Value => {
      const all = graph.op("Concat", [cache(name, "past"), byHead(graph, latest, decoder)], { axis: 2 });
      graph.output(`next_${name}.${layer}`, all, graph.floatType, cacheShape(decoder, "present"));
      return all;
    };

    const projections = stackLayers(["q", "k", "v"].map((name) => part(`self_attn.${name}_proj`)));
    const projected = spikyLinear(graph, normed("self_attn_layer_norm"), projections);
    const [query, key, value] = graph.split(projected, [decoder.width, decoder.width, decoder.width]);
    add(
      attendOnce(graph, query, extend("keys", key), extend("values", value), decoder),
      "self_attn.out_proj",
    );

    const listening = spikyLinear(graph, normed("encoder_attn_layer_norm"), part("encoder_attn.q_proj"));
    const [audioKeys, audioValues] = [cache("audio_keys", audioTokens), cache("audio_values", audioTokens)];
    add(attendOnce(graph, listening, audioKeys, audioValues, decoder), "encoder_attn.out_proj");

    add(graph.op("Gelu", [spikyLinear(graph, normed("final_layer_norm"), part("fc1"))]), "fc2");
  }
  const last = layerNorm(graph, stream, read(file, "decoder.layer_norm"), decoder.epsilon);
  graph.floatOutput("logits", spikyLinear(graph, last, { weights: words }), [1, 1, words.rows]);
}

export function cacheShape<Tokens>({ heads, width }: EncoderShape, tokens: Tokens): (number | Tokens)[] {
  return [1, heads, tokens, width / heads];
}

function byHead(graph: Graph, tokens: Value, { heads, width }: EncoderShape): Value {
  return graph.transpose(graph.reshape(tokens, [1, -1, heads, width / heads]), [0, 2, 1, 3]);
}

/** One token's attention to a cache. It is the last token, so nothing needs a mask. */
function attendOnce(graph: Graph, query: Value, keys: Value, values: Value, shape: EncoderShape): Value {
  const headDim = shape.width / shape.heads;
  const scaled = graph.op("Mul", [query, graph.floats(Float32Array.of(headDim ** -0.5))]);
  const scores = graph.op("MatMul", [
    graph.reshape(scaled, [1, shape.heads, 1, headDim]),
    graph.transpose(keys, [0, 1, 3, 2]),
  ]);
  return graph.reshape(graph.op("MatMul", [graph.op("Softmax", [scores]), values]), [1, 1, shape.width]);
}
