/** The reference's arithmetic. It rounds where the addon does, so that even near ties fall the same way. */

/** Rounds to the nearest half, ties to even. For sizes up to 65,504. */
export function toHalf(value: number): number {
  const size = Math.abs(value);
  const exponent = Math.max(-14, Math.floor(Math.log2(size)));
  const steps = size / 2 ** (exponent - 10);
  const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  return (value < 0 || Object.is(value, -0) ? 0x8000 : 0) + (exponent + 14) * 1024 + rounded;
}

export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const size = exponent === 0 ? (bits & 1023) * 2 ** -24 : (1024 + (bits & 1023)) * 2 ** (exponent - 25);
  return bits & 0x8000 ? -size : size;
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function decode(bytes: Uint8Array, bytesPerValue: number): Float32Array {
  const { buffer } = new Uint8Array(bytes);
  return bytesPerValue === 4
    ? new Float32Array(buffer)
    : Float32Array.from(new Uint16Array(buffer), fromHalf);
}

export function encode(numbers: Float32Array, bytesPerValue: number): Uint8Array {
  return bytesOf(bytesPerValue === 4 ? numbers : Uint16Array.from(numbers, toHalf));
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

const lanes = new Float32Array(32);

/** In single precision, summed in 32 lanes that are then folded in half. */
export function dot(a: Float32Array, b: Float32Array): number {
  lanes.fill(0);
  for (let i = 0; i < a.length; i++) lanes[i % 32]! += Math.fround(a[i]! * b[i]!);
  for (let half = 16; half >= 1; half /= 2) for (let i = 0; i < half; i++) lanes[i]! += lanes[i + half]!;
  return lanes[0]!;
}

export function lengthOf(vector: Float32Array): number {
  return Math.sqrt(vector.reduce((total, x) => total + x * x, 0));
}

export function unit(vector: Float32Array): Float32Array {
  const length = lengthOf(vector);
  return length === 0 ? vector : vector.map((x) => x / length);
}

export function vectorSum(vectors: readonly Float32Array[], width: number): Float32Array {
  return vectors.reduce((total, vector) => total.map((x, i) => x + vector[i]!), new Float32Array(width));
}

export function softmax(logits: readonly number[]): number[] {
  const highest = Math.max(...logits);
  const weights = logits.map((logit) => Math.exp(logit - highest));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** Highest first. The sort is stable, so equals keep their order. */
export function ranked<Item extends { score: number }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => (a.score > b.score ? -1 : a.score < b.score ? 1 : 0));
}
