/**
 * Orthogonal changes of basis that spread a few huge channels over all of them, so that int8 holds
 * the rest. An adaptation of QuaRot (Ashkboos et al., 2024). They need no calibration data, and in
 * exact arithmetic they leave the network's outputs as they were.
 */
import { type Matrix, rowOf, transpose } from "./matrix.ts";

/** Turns one vector, in place. */
export type Rotation = (vector: Float32Array) => void;

/** A Walsh-Hadamard transform of each block of `blockSize` values, which must be a power of two. */
export function blockHadamard(blockSize: number): Rotation {
  const gain = 1 / Math.sqrt(blockSize);
  return (vector: Float32Array): void => {
    for (let half = 1; half < blockSize; half *= 2) {
      const scale = half === 1 ? gain : 1;
      for (let start = 0; start < vector.length; start += 2 * half) {
        for (let index = start; index < start + half; index++) {
          const first = (vector[index] as number) * scale;
          const second = (vector[index + half] as number) * scale;
          vector[index] = first + second;
          vector[index + half] = first - second;
        }
      }
    }
  };
}

/** Mixes all `width` channels: a Hadamard transform in each block, then a Hartley transform across them. */
export function fullRotation(width: number): Rotation {
  const blockSize = width & -width;
  const blocks = width / blockSize;
  const withinBlocks = blockHadamard(blockSize);
  const hartley = Float64Array.from({ length: blocks * blocks }, (_, index) => {
    const angle = (2 * Math.PI * Math.floor(index / blocks) * (index % blocks)) / blocks;
    return (Math.cos(angle) + Math.sin(angle)) / Math.sqrt(blocks);
  });
  const source = new Float32Array(width);
  return (vector: Float32Array): void => {
    source.set(vector);
    withinBlocks(source);
    for (let block = 0; block < blocks; block++) {
      for (let lane = 0; lane < blockSize; lane++) {
        let sum = 0;
        for (let other = 0; other < blocks; other++) {
          sum += (hartley[block * blocks + other] as number) * (source[other * blockSize + lane] as number);
        }
        vector[block * blockSize + lane] = sum;
      }
    }
  };
}

/** Weights that read a rotated vector. In place. */
export function rotateInputs(weights: Matrix, rotation: Rotation): Matrix {
  for (let row = 0; row < weights.rows; row++) rotation(rowOf(weights, row));
  return weights;
}

/** Weights that write a rotated vector. */
export function rotateOutputs(weights: Matrix, rotation: Rotation): Matrix {
  return transpose(rotateInputs(transpose(weights), rotation));
}
