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
