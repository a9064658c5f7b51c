/** The pre-norm transformer encoder that SigLIP, SmolVLM's vision tower and DINOv2 share. */
import { z } from "zod";
import type { Graph, Value } from "../onnx/graph.ts";
import { type Layer, linear, spikyLinear } from "../onnx/linear.ts";
import { joinFloats, stackRows } from "../weights/matrix.ts";
import type { Safetensors } from "../weights/safetensors.ts";

export interface EncoderShape {
  width: number;
  heads: number;
  layers: number;
  epsilon: number;
  gelu: "tanh" | "none";
}

/** From a config.json with BERT's keys, for a model with the exact GELU. */
export const encoderShapeSchema: z.ZodType<EncoderShape> = z
  .object({
    hidden_size: z.int(),
    num_attention_heads: z.int(),
    num_hidden_layers: z.int(),
    layer_norm_eps: z.number(),
  })
  .transform((config) => ({
    width: config.hidden_size,
    heads: config.num_attention_heads,
    layers: config.num_hidden_layers,
    epsilon: config.layer_norm_eps,
    gelu: "none",
  }));

export interface EncoderBlock {
  attentionNorm: Required<Layer>;
  query: Required<Layer>;
  key: Required<Layer>;
  value: Required<Layer>;
  attentionOut: Required<Layer>;
  feedNorm: Required<Layer>;
  feedIn: Required<Layer>;
  feedOut: Required<Layer>;
}

export function readLayer(file: Safetensors, name: string): Required<Layer> {
  return { weights: file.matrix(`${name}.weight`), bias: file.vector(`${name}.bias`) };
}

/** Layers that read the same input, as one. */
export function stackLayers(layers: readonly Required<Layer>[]): Required<Layer> {
  return {
    weights: stackRows(layers.map((layer) => layer.weights)),
    bias: joinFloats(layers.map((layer) => layer.bias)),
  };
}

export function layerNorm(graph: Graph, input: Value, norm: Required<Layer>, epsilon: number): Value {
  const inputs = [input, graph.floats(norm.weights.data), graph.floats(norm.bias)];
  return graph.op("LayerNormalization", inputs, { epsilon: { float: epsilon } });
}

/** [1, 3, size, size] pixels to [1, patches, width] tokens. */
export function embedPatches(graph: Graph, pixels: Value, projection: Required<Layer>): Value {
  const { rows: width, columns, data } = projection.weights;
  const patchPx = Math.sqrt(columns / 3);
  const kernel = graph.floats(data, [width, 3, patchPx, patchPx]);
  const grid = graph.op("Conv", [pixels, kernel, graph.floats(projection.bias)], {
    strides: [patchPx, patchPx],
  });
  return graph.transpose(graph.reshape(grid, [1, width, -1]), [0, 2, 1]);
}

/** Unmasked, on [1, tokens, width] inputs. */
export function attend(
  graph: Graph,
  query: Value,
  key: Value,
  value: Value,
  shape: Pick<EncoderShape, "width" | "heads">,
): Value {
  // The fused operator is faster on a CPU; the GPU graph keeps to operators that TensorRT takes.
  if (graph.precision !== "fp16") {
    return graph.runtimeOp("MultiHeadAttention", [query, key, value], { num_heads: shape.heads });
  }
  const headDim = shape.width / shape.heads;
  const byHead = (tokens: Value, order: number[]): Value =>
    graph.transpose(graph.reshape(tokens, [1, -1, shape.heads, headDim]), order);
  const scaled = graph.op("Mul", [query, graph.floats(Float32Array.of(headDim ** -0.5))]);
  const scores = graph.op("MatMul", [byHead(scaled, [0, 2, 1, 3]), byHead(key, [0, 2, 3, 1])]);
  const mixed = graph.op("MatMul", [graph.op("Softmax", [scores]), byHead(value, [0, 2, 1, 3])]);
  return graph.reshape(graph.transpose(mixed, [0, 2, 1, 3]), [1, -1, shape.width]);
}

export function feedForward(
  graph: Graph,
  stream: Value,
  block: Pick<EncoderBlock, "feedNorm" | "feedIn" | "feedOut">,
  shape: EncoderShape,
): Value {
  const wide = linear(graph, layerNorm(graph, stream, block.feedNorm, shape.epsilon), block.feedIn);
  const active = graph.op("Gelu", [wide], { approximate: shape.gelu });
  return graph.op("Add", [stream, spikyLinear(graph, active, block.feedOut)]);
}

export function encode(
  graph: Graph,
  tokens: Value,
  shape: EncoderShape,
  readBlock: (layer: number) => EncoderBlock,
): Value {
  let stream = tokens;
  for (let layer = 0; layer < shape.layers; layer++) {
    const block = readBlock(layer);
    const projected = linear(
      graph,
      layerNorm(graph, stream, block.attentionNorm, shape.epsilon),
      stackLayers([block.query, block.key, block.value]),
    );
    const [query, key, value] = graph.split(projected, [shape.width, shape.width, shape.width]);
    const attended = linear(graph, attend(graph, query, key, value, shape), block.attentionOut);
    stream = feedForward(graph, graph.op("Add", [stream, attended]), block, shape);
  }
  return stream;
}
