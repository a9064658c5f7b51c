const scratchFloat: Float32Array = new Float32Array(1);
const scratchBits: Uint32Array = new Uint32Array(scratchFloat.buffer);
const LARGEST_HALF: number = 65504;
const SMALLEST_NORMAL_HALF: number = 2 ** -14;
const SUBNORMAL_STEP: number = 2 ** -24;

/** IEEE binary16 bits. Values out of range saturate, since one infinity would poison a whole graph. */
export function toHalves(values: Float32Array): Uint16Array {
  const halves = new Uint16Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as number;
    const size = Math.min(Math.abs(value), LARGEST_HALF);
    scratchFloat[0] = size;
    const magnitude =
      size < SMALLEST_NORMAL_HALF
        ? Math.round(size / SUBNORMAL_STEP)
        : (((scratchBits[0] as number) + 0x1000) >>> 13) - ((127 - 15) << 10);
    halves[index] = (value < 0 ? 0x8000 : 0) | magnitude;
  }
  return halves;
}

export function fromHalves(halves: Uint16Array): Float32Array {
  const values = new Float32Array(halves.length);
  for (let index = 0; index < halves.length; index++) {
    const bits = halves[index] as number;
    const magnitude = bits & 0x7fff;
    scratchBits[0] = (magnitude + ((127 - 15) << 10)) << 13;
    const size = magnitude < 0x400 ? magnitude * SUBNORMAL_STEP : (scratchFloat[0] as number);
    values[index] = bits & 0x8000 ? -size : size;
  }
  return values;
}
