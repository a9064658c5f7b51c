/** DETR (Carion et al., 2020) on a ResNet-50 (He et al., 2016): a class and a box for each of its queries. */
import { join } from "node:path";
import { z } from "zod";
import type { Graph, Value } from "../onnx/graph.ts";
import { exactLinear, linear, spikyLinear } from "../onnx/linear.ts";
import { Safetensors } from "../weights/safetensors.ts";
import { type BuildJob, readConfig, writeGraph } from "./builder.ts";
import { attend, type EncoderShape, layerNorm, readLayer } from "./encoder.ts";
import { convolve, RESNET_STRIDE_PX, resnet } from "./resnet.ts";

export interface DetectorBuildJob extends BuildJob {
  widthPx: number;
  heightPx: number;
}

interface Transformer {
  graph: Graph;
  file: Safetensors;
  shape: Pick<EncoderShape, "width" | "heads">;
}

const LAYER_NORM_EPSILON: number = 1e-5;
const POSITION_TEMPERATURE: number = 10_000;

const configSchema = z
  .object({
    backbone: z.literal("resnet50"),
    dilation: z.literal(false),
    position_embedding_type: z.literal("sine"),
    activation_function: z.literal("relu"),
    d_model: z.int(),
    encoder_attention_heads: z.int(),
    decoder_attention_heads: z.int(),
    encoder_layers: z.int(),
    decoder_layers: z.int(),
    id2label: z.record(z.string(), z.string()),
  })
  .refine((config) => config.encoder_attention_heads === config.decoder_attention_heads, {
    error: "expected as many heads in the decoder as in the encoder",
  });

/** In the order of the logits, whose last column, for no object, has none. */
export function readDetrLabels(folder: string): string[] {
  // Integer keys come in ascending order.
  return Object.values(readConfig(folder, configSchema).id2label);
}

export function buildDetr({ widthPx, heightPx, ...job }: DetectorBuildJob): void {
  const config = readConfig(job.sourceFolder, configSchema);
  const width = config.d_model;
  using file = new Safetensors(join(job.sourceFolder, "model.safetensors"));
  writeGraph(job, "detector", (graph) => {
    const model: Transformer = { graph, file, shape: { width, heads: config.encoder_attention_heads } };
    const pixels = graph.floatInput("pixels", [1, 3, heightPx, widthPx]);
    const features = resnet(graph, pixels, file, "model.backbone.conv_encoder.model");
    const grid = convolve(graph, features, readLayer(file, "model.input_projection"), 1);
    const [rows, columns] = [Math.ceil(heightPx / RESNET_STRIDE_PX), Math.ceil(widthPx / RESNET_STRIDE_PX)];
    const positions = graph.floats(sinePositions(rows, columns, width), [1, rows * columns, width]);

    let memory = graph.transpose(graph.reshape(grid, [1, width, -1]), [0, 2, 1]);
    for (let layer = 0; layer < config.encoder_layers; layer++) {
      const name = `model.encoder.layers.${layer}`;
      const placed = graph.op("Add", [memory, positions]);
      const attended = attention(model, `${name}.self_attn`, memory, [placed, placed, memory]);
      memory = feedForward(model, name, attended);
    }

    const placedMemory = graph.op("Add", [memory, positions]);
    const queries = file.matrix("model.query_position_embeddings.weight");
    const queryPositions = graph.floats(queries.data, [1, queries.rows, width]);
    let stream = graph.floats(new Float32Array(queries.data.length), [1, queries.rows, width]);
    for (let layer = 0; layer < config.decoder_layers; layer++) {
      const name = `model.decoder.layers.${layer}`;
      const placed = graph.op("Add", [stream, queryPositions]);
      const shared = attention(model, `${name}.self_attn`, stream, [placed, placed, stream]);
      const asking = graph.op("Add", [shared, queryPositions]);
      const informed = attention(model, `${name}.encoder_attn`, shared, [asking, placedMemory, memory]);
      stream = feedForward(model, name, informed);
    }

    const objects = layerNorm(graph, stream, readLayer(file, "model.decoder.layernorm"), LAYER_NORM_EPSILON);
    const classifier = readLayer(file, "class_labels_classifier");
    const logits = exactLinear(graph, objects, classifier);
    graph.floatOutput("logits", logits, [1, queries.rows, classifier.weights.rows]);
    const boxLayer = (input: Value, layer: number, activation: string): Value =>
      graph.op(activation, [exactLinear(graph, input, readLayer(file, `bbox_predictor.layers.${layer}`))]);
    const boxes = boxLayer(boxLayer(boxLayer(objects, 0, "Relu"), 1, "Relu"), 2, "Sigmoid");
    graph.floatOutput("boxes", boxes, [1, queries.rows, 4]);
  });
}

function attention(
  model: Transformer,
  name: string,
  stream: Value,
  [query, key, value]: readonly [Value, Value, Value],
): Value {
  const { graph, file, shape } = model;
  const project = (input: Value, part: string): Value =>
    linear(graph, input, readLayer(file, `${name}.${part}_proj`));
  const mixed = attend(graph, project(query, "q"), project(key, "k"), project(value, "v"), shape);
  return addAndNorm(model, `${name}_layer_norm`, stream, project(mixed, "out"));
}

function feedForward(model: Transformer, name: string, stream: Value): Value {
  const { graph, file } = model;
  const wide = graph.op("Relu", [linear(graph, stream, readLayer(file, `${name}.fc1`))]);
  const change = spikyLinear(graph, wide, readLayer(file, `${name}.fc2`));
  return addAndNorm(model, `${name}.final_layer_norm`, stream, change);
}

function addAndNorm({ graph, file }: Transformer, norm: string, stream: Value, change: Value): Value {
  return layerNorm(graph, graph.op("Add", [stream, change]), readLayer(file, norm), LAYER_NORM_EPSILON);
}

/** For each cell, half the channels tell its row and half its column, as sines and cosines in turn. */
function sinePositions(rows: number, columns: number, width: number): Float32Array {
  const half = width / 2;
  return Float32Array.from({ length: rows * columns * width }, (_, index) => {
    const [cell, channel] = [Math.floor(index / width), index % width];
    const share = channel < half ? (Math.floor(cell / columns) + 1) / rows : ((cell % columns) + 1) / columns;
    const angle = (2 * Math.PI * share) / POSITION_TEMPERATURE ** ((2 * ((channel % half) >> 1)) / half);
    return channel % 2 === 0 ? Math.sin(angle) : Math.cos(angle);
  });
}
