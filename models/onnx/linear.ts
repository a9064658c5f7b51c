import { toHalves } from "../weights/half.ts";
import { identity, type Matrix, transpose } from "../weights/matrix.ts";
import { quantiseInt8 } from "../weights/quantise.ts";
import { blockHadamard, rotateInputs } from "../weights/rotation.ts";
import type { Graph, Value } from "./graph.ts";

export interface Layer {
  weights: Matrix;
  bias?: Float32Array;
}

const SPREAD_BLOCK_SIZE: number = 32;

/** input · weightsᵀ + bias, in floating point whatever the graph's precision. */
export function exactLinear(graph: Graph, input: Value, { weights, bias }: Layer): Value {
  const turned = graph.floats(transpose(weights).data, [weights.columns, weights.rows]);
  return addBias(graph, graph.op("MatMul", [input, turned]), bias);
}

/** The same in the graph's precision. In int8 all tokens share one scale, so they must be of a like size. */
export function linear(graph: Graph, input: Value, layer: Layer): Value {
  return (graph.precision === "int8" ? int8Linear : exactLinear)(graph, input, layer);
}

/**
 * For [1, tokens, width] inputs with rare huge values, which would take all of int8's range: spreads
 * each over its block of channels, and gives each token its own scale. Overwrites the weights.
 */
export function spikyLinear(graph: Graph, input: Value, layer: Layer): Value {
  if (graph.precision !== "int8") return linear(graph, input, layer);
  const spread = blockHadamard(SPREAD_BLOCK_SIZE);
  const hadamard = graph.once("hadamard", () =>
    graph.floats(rotateInputs(identity(SPREAD_BLOCK_SIZE), spread).data, [
      SPREAD_BLOCK_SIZE,
      SPREAD_BLOCK_SIZE,
    ]),
  );
  const blocks = graph.op("MatMul", [graph.reshape(input, [-1, SPREAD_BLOCK_SIZE]), hadamard]);
  const even = graph.reshape(blocks, [1, -1, layer.weights.columns]);
  const floor = graph.once("scale floor", () => graph.floats(Float32Array.of(1e-12)));
  const peaks = graph.op("ReduceMax", [graph.op("Abs", [even]), graph.ints([-1])]);
  const scales = graph.op("Add", [peaks, floor]);
  const weights = rotateInputs(layer.weights, spread);
  const product = int8Linear(graph, graph.op("Div", [even, scales]), { weights });
  return addBias(graph, graph.op("Mul", [product, scales]), layer.bias);
}

/** The rows of an embedding table. An int8 graph keeps the table in fp16, which halves its RAM. */
export function lookUp(graph: Graph, { rows, columns, data }: Matrix, ids: Value): Value {
  if (graph.precision !== "int8") return graph.op("Gather", [graph.floats(data, [rows, columns]), ids]);
  const table = graph.constant("float16", toHalves(data), [rows, columns]);
  return graph.cast(graph.op("Gather", [table, ids]), "float32");
}

function int8Linear(graph: Graph, input: Value, { weights, bias }: Layer): Value {
  const { values, scales } = quantiseInt8(weights);
  return graph.runtimeOp("DynamicQuantizeMatMul", [
    input,
    graph.constant("int8", values, [weights.columns, weights.rows]),
    graph.floats(scales),
    ...(bias ? ["", graph.floats(bias)] : []),
  ]);
}

function addBias(graph: Graph, value: Value, bias: Float32Array | undefined): Value {
  return bias ? graph.op("Add", [value, graph.floats(bias)]) : value;
}
