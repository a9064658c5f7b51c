/** How each kind of detector wants its picture, and how its outputs are read. */
import type { DetectorFormat } from "../../models/manifest.ts";
import { type RgbImage, resizeRgb } from "../../native/index.ts";
import { type Box, type Detection, WHOLE_PICTURE } from "../../operators/locate/viewpoint.ts";
import { indexOfMax, logSumExp, range } from "../../operators/maths.ts";
import { InputError } from "../errors.ts";

export interface FloatOutput {
  dims: readonly number[];
  data: Float32Array;
}

export interface Canvas {
  image: RgbImage;
  /** Where the picture lies on it. */
  picture: Box;
}

interface Format {
  fit(image: RgbImage, width: number, height: number): Canvas;
  /** Every guess, with its box in shares of the canvas. Throws an InputError if the outputs do not fit. */
  read(outputs: readonly FloatOutput[], labels: readonly string[], canvas: RgbImage): Detection[];
}

const LETTERBOX_LEVEL: number = 114;
const BOX_VALUES: number = 4;

export const FORMATS: Readonly<Record<DetectorFormat, Format>> = {
  detr: { fit: stretch, read: readDetr },
  yolo: { fit: letterbox, read: readYolo },
};

function stretch(image: RgbImage, width: number, height: number): Canvas {
  return { image: resizeRgb(image, width, height), picture: WHOLE_PICTURE };
}

/** Keeps the picture's proportions, in the middle of a grey canvas. */
function letterbox(image: RgbImage, width: number, height: number): Canvas {
  const scale = Math.min(width / image.width, height / image.height);
  const scaled = (px: number): number => Math.max(Math.round(px * scale), 1);
  const inner = resizeRgb(image, scaled(image.width), scaled(image.height));
  const [left, top] = [(width - inner.width) >> 1, (height - inner.height) >> 1];
  const data = new Uint8Array(width * height * 3).fill(LETTERBOX_LEVEL);
  const rowBytes = inner.width * 3;
  for (let row = 0; row < inner.height; row++) {
    data.set(inner.data.subarray(row * rowBytes, (row + 1) * rowBytes), ((top + row) * width + left) * 3);
  }
  return {
    image: { data, width, height },
    picture: [left / width, top / height, (left + inner.width) / width, (top + inner.height) / height],
  };
}

function readDetr(outputs: readonly FloatOutput[], labels: readonly string[]): Detection[] {
  const [logits, boxes] = outputs;
  const [, queries = 0, columns = 0] = logits?.dims ?? [];
  if (!hasShape(logits, [1, queries, columns]) || !hasShape(boxes, [1, queries, BOX_VALUES]))
    throw wrongShape("logits [1, queries, labels + 1] and then boxes [1, queries, 4]", outputs);
  checkLabelCount(labels, columns - 1, logits, "after the last column, for no object");
  return range(0, queries).map((query) => {
    const row = logits.data.subarray(query * columns, (query + 1) * columns);
    const best = indexOfMax(row.subarray(0, labels.length));
    return {
      label: labels[best] as string,
      confidence: Math.exp((row[best] as number) - logSumExp(row)),
      box: boxAround((part) => boxes.data[query * BOX_VALUES + part] as number),
    };
  });
}

function readYolo(outputs: readonly FloatOutput[], labels: readonly string[], canvas: RgbImage): Detection[] {
  const [output] = outputs;
  const [, rows = 0, anchors = 0] = output?.dims ?? [];
  const expected = "one output [1, 4 + labels, anchors]";
  const isTurned = anchors === BOX_VALUES + labels.length && rows !== anchors;
  if (!hasShape(output, [1, rows, anchors]) || rows <= BOX_VALUES || isTurned)
    throw wrongShape(expected, outputs);
  checkLabelCount(labels, rows - BOX_VALUES, output, "after the box's four rows");
  const scores = new Float32Array(labels.length);
  return range(0, anchors).map((anchor) => {
    const valueIn = (row: number): number => output.data[row * anchors + anchor] as number;
    for (let label = 0; label < scores.length; label++) scores[label] = valueIn(BOX_VALUES + label);
    const best = indexOfMax(scores);
    const confidence = scores[best] as number;
    if (confidence > 1) throw new InputError(`expected scores from 0 to 1, but it gave ${confidence}`);
    const box = boxAround((part) => valueIn(part) / (part % 2 === 0 ? canvas.width : canvas.height));
    return { label: labels[best] as string, confidence, box };
  });
}

/** From the centre's x and y, the width and the height. */
function boxAround(partOf: (part: number) => number): Box {
  const [x, y, halfWidth, halfHeight] = [partOf(0), partOf(1), partOf(2) / 2, partOf(3) / 2];
  return [x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight];
}

function hasShape(output: FloatOutput | undefined, dims: readonly number[]): output is FloatOutput {
  return output?.dims.join() === dims.join();
}

function shapeOf({ dims }: FloatOutput): string {
  return `[${dims.join(", ")}]`;
}

function wrongShape(expected: string, outputs: readonly FloatOutput[]): InputError {
  const found = outputs.map(shapeOf).join(" and ") || "no float32 output";
  return new InputError(`expected ${expected}, but it gave ${found}`);
}

function checkLabelCount(labels: readonly string[], classes: number, output: FloatOutput, how: string): void {
  if (labels.length === classes) return;
  throw new InputError(
    `it has ${labels.length} labels, but its output ${shapeOf(output)} leaves ${classes} classes ${how}`,
  );
}
