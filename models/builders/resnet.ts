/** A bottleneck ResNet (He et al., 2016) with torchvision's names, as DETR's backbone. */
import type { Graph, Value } from "../onnx/graph.ts";
import type { Layer } from "../onnx/linear.ts";
import { scaleRows } from "../weights/matrix.ts";
import type { Safetensors } from "../weights/safetensors.ts";

export const RESNET_STRIDE_PX: number = 32;
const STAGES: number = 4;
const BATCH_NORM_EPSILON: number = 1e-5;

/** In floating point whatever the graph's precision, and padded so that only the stride shrinks the grid. */
export function convolve(
  graph: Graph,
  input: Value,
  { weights, bias }: Required<Layer>,
  side: number,
  stride: number = 1,
): Value {
  const kernel = graph.floats(weights.data, [weights.rows, weights.columns / side ** 2, side, side]);
  return graph.op("Conv", [input, kernel, graph.floats(bias)], {
    kernel_shape: [side, side],
    strides: [stride, stride],
    pads: new Array(4).fill(side >> 1),
  });
}

/** [1, 3, height, width] pixels to the last stage's grid of features. */
export function resnet(graph: Graph, pixels: Value, file: Safetensors, name: string): Value {
  const stem = convolve(graph, pixels, foldBatchNorm(file, `${name}.conv1`, `${name}.bn1`), 7, 2);
  let grid = graph.op("MaxPool", [graph.op("Relu", [stem])], {
    kernel_shape: [3, 3],
    strides: [2, 2],
    pads: [1, 1, 1, 1],
  });
  for (let stage = 1; stage <= STAGES; stage++) {
    for (let block = 0; block === 0 || file.has(`${name}.layer${stage}.${block}.conv1.weight`); block++) {
      grid = bottleneck(
        graph,
        grid,
        file,
        `${name}.layer${stage}.${block}`,
        stage > 1 && block === 0 ? 2 : 1,
      );
    }
  }
  return grid;
}

function bottleneck(graph: Graph, input: Value, file: Safetensors, name: string, stride: number): Value {
  const read = (convolution: string, norm: string): Required<Layer> =>
    foldBatchNorm(file, `${name}.${convolution}`, `${name}.${norm}`);
  const narrow = graph.op("Relu", [convolve(graph, input, read("conv1", "bn1"), 1)]);
  const mixed = graph.op("Relu", [convolve(graph, narrow, read("conv2", "bn2"), 3, stride)]);
  const shortcut = file.has(`${name}.downsample.0.weight`)
    ? convolve(graph, input, read("downsample.0", "downsample.1"), 1, stride)
    : input;
  return graph.op("Relu", [graph.op("Add", [convolve(graph, mixed, read("conv3", "bn3"), 1), shortcut])]);
}

/** A convolution and the frozen batch norm after it, as one. */
function foldBatchNorm(file: Safetensors, convolution: string, norm: string): Required<Layer> {
  const [means, variances] = [file.vector(`${norm}.running_mean`), file.vector(`${norm}.running_var`)];
  const gains = file
    .vector(`${norm}.weight`)
    .map((gain, channel) => gain / Math.sqrt((variances[channel] as number) + BATCH_NORM_EPSILON));
  return {
    weights: scaleRows(file.matrix(`${convolution}.weight`), gains),
    bias: file
      .vector(`${norm}.bias`)
      .map((bias, channel) => bias - (means[channel] as number) * (gains[channel] as number)),
  };
}
