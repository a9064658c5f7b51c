import { type Matrix, rowOf } from "./matrix.ts";

/** Without VNNI, x86 sums two products in 16 bits, which full-range weights would overflow. */
const WEIGHT_LIMIT: number = 63;

/** Symmetric, one scale for each output. The values come transposed, as [inputs, outputs]. */
export function quantiseInt8(weights: Matrix): { values: Int8Array; scales: Float32Array } {
  const values = new Int8Array(weights.data.length);
  const scales = new Float32Array(weights.rows);
  for (let row = 0; row < weights.rows; row++) {
    const source = rowOf(weights, row);
    let peak = 0;
    for (let column = 0; column < source.length; column++) {
      peak = Math.max(peak, Math.abs(source[column] as number));
    }
    const scale = peak / WEIGHT_LIMIT || 1;
    scales[row] = scale;
    for (let column = 0; column < source.length; column++) {
      values[column * weights.rows + row] = Math.floor((source[column] as number) / scale + 0.5);
    }
  }
  return { values, scales };
}
