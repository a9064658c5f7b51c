/** Vectors as they are stored: int8, with a scale each. */
import { quantiseVector } from "../native/index.ts";
import { scaledRows } from "./maths.ts";

export interface PackedRows {
  /** One for each of the vectors that `int8` holds end to end. */
  scales: number[];
  int8: Uint8Array;
}

export function packRows(vectors: readonly Float32Array[]): PackedRows {
  const width = vectors[0]?.length ?? 0;
  const int8 = new Uint8Array(vectors.length * width);
  const scales = vectors.map(quantiseVector).map(({ values, scale }, row) => {
    int8.set(values, row * width);
    return scale;
  });
  return { scales, int8 };
}

export function unpackRows({ int8, scales }: PackedRows): Float32Array[] {
  return scaledRows(new Int8Array(int8), scales);
}

export function joinRows(first: PackedRows, second: PackedRows): PackedRows {
  const int8 = new Uint8Array(first.int8.length + second.int8.length);
  int8.set(first.int8);
  int8.set(second.int8, first.int8.length);
  return { scales: [...first.scales, ...second.scales], int8 };
}

/** Each row's dot product with a vector, without unpacking any. */
export function dotsWith({ int8, scales }: PackedRows, vector: Float32Array): number[] {
  const values = new Int8Array(int8.buffer, int8.byteOffset, int8.length);
  const width = vector.length;
  return scales.map((scale, row) => {
    let total = 0;
    for (let index = 0; index < width; index++)
      total += (values[row * width + index] as number) * (vector[index] as number);
    return total * scale;
  });
}
