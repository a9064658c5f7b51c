/** BERT (Devlin et al., 2019) on one text of any length: as a sentence encoder, or as a cross-encoder. */
import { join } from "node:path";
import { z } from "zod";
import type { Graph, Value } from "../onnx/graph.ts";
import { exactLinear, type Layer, linear, lookUp, spikyLinear } from "../onnx/linear.ts";
import { affine, scaleColumns } from "../weights/matrix.ts";
import { Safetensors } from "../weights/safetensors.ts";
import { type BuildJob, readConfig, writeGraph } from "./builder.ts";
import { attend, type EncoderShape, encoderShapeSchema, readLayer, stackLayers } from "./encoder.ts";

const configSchema: z.ZodType<EncoderShape> = z
  .object({ model_type: z.literal("bert"), hidden_act: z.literal("gelu") })
  .and(encoderShapeSchema);

/**
 * A layer norm's output before its gains and offsets. The gains make a few channels huge, so they are
 * kept out of what int8 must hold and folded into the next weights (Gamma Migration, Wei et al., 2022).
 */
interface Normed {
  plain: Value;
  gains: Float32Array;
  offsets: Float32Array;
}

type LayerReader = (name: string) => Required<Layer>;

export function buildBert(job: BuildJob): void {
  const shape = readConfig(job.sourceFolder, configSchema);
  using file = new Safetensors(join(job.sourceFolder, "model.safetensors"));
  const isCrossEncoder = job.role === "reranker";
  const prefix = file.has("bert.embeddings.word_embeddings.weight") ? "bert." : "";
  const read: LayerReader = (name) => readLayer(file, prefix + name);
  writeGraph(job, "text", (graph) => {
    let stream = normalise(graph, embed(graph, file, prefix), read("embeddings.LayerNorm"), shape);
    for (let layer = 0; layer < shape.layers; layer++) {
      const firstOnly = isCrossEncoder && layer === shape.layers - 1;
      stream = block(graph, stream, (name) => read(`encoder.layer.${layer}.${name}`), shape, firstOnly);
    }
    if (isCrossEncoder) {
      const pooled = graph.op("Tanh", [exactLinear(graph, stream.plain, fold(read("pooler.dense"), stream))]);
      graph.floatOutput("logit", exactLinear(graph, pooled, readLayer(file, "classifier")), [1, 1, 1]);
    } else {
      const scaled = graph.op("Mul", [stream.plain, graph.floats(stream.gains)]);
      const states = graph.op("Add", [scaled, graph.floats(stream.offsets)]);
      graph.floatOutput("states", states, [1, "tokens", shape.width]);
    }
  });
}

function embed(graph: Graph, file: Safetensors, prefix: string): Value {
  const rows = (table: string, input: string): Value =>
    lookUp(
      graph,
      file.matrix(`${prefix}embeddings.${table}_embeddings.weight`),
      graph.input(input, "int64", [1, "tokens"]),
    );
  const typed = graph.op("Add", [rows("word", "input_ids"), rows("token_type", "token_type_ids")]);
  return graph.op("Add", [typed, rows("position", "position_ids")]);
}

/** With `firstOnly`, every token is attended to, but only the first is carried on. */
function block(
  graph: Graph,
  input: Normed,
  read: LayerReader,
  shape: EncoderShape,
  firstOnly: boolean,
): Normed {
  const { width } = shape;
  const project = (from: Normed, names: readonly string[]): Value =>
    linear(graph, from.plain, fold(stackLayers(names.map((name) => read(`attention.self.${name}`))), from));
  const kept = firstOnly
    ? { ...input, plain: graph.op("Gather", [input.plain, graph.ints([0])], { axis: 1 }) }
    : input;
  const [query, key, value] = firstOnly
    ? ([project(kept, ["query"]), ...graph.split(project(input, ["key", "value"]), [width, width])] as const)
    : graph.split(project(input, ["query", "key", "value"]), [width, width, width]);
  const addTo = (stream: Normed, product: typeof linear, from: Value, part: string): Normed => {
    const { weights, bias } = read(`${part}.dense`);
    const shifted = bias.map((offset, channel) => offset + (stream.offsets[channel] as number));
    const carried = graph.op("Mul", [stream.plain, graph.floats(stream.gains)]);
    const sum = graph.op("Add", [carried, product(graph, from, { weights, bias: shifted })]);
    return normalise(graph, sum, read(`${part}.LayerNorm`), shape);
  };
  const attended = addTo(kept, linear, attend(graph, query, key, value, shape), "attention.output");
  const wide = linear(graph, attended.plain, fold(read("intermediate.dense"), attended));
  return addTo(attended, spikyLinear, graph.op("Gelu", [wide]), "output");
}

function normalise(graph: Graph, input: Value, norm: Required<Layer>, shape: EncoderShape): Normed {
  const ones = graph.once("ones", () => graph.floats(new Float32Array(shape.width).fill(1)));
  return {
    plain: graph.op("LayerNormalization", [input, ones], { epsilon: { float: shape.epsilon } }),
    gains: norm.weights.data,
    offsets: norm.bias,
  };
}

/** The layer as it reads `plain`. Overwrites the weights. */
function fold({ weights, bias }: Required<Layer>, { gains, offsets }: Normed): Required<Layer> {
  const shifted = affine(weights, offsets, bias);
  return { weights: scaleColumns(weights, gains), bias: shifted };
}
