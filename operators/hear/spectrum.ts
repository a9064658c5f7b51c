/** The low spectrum of the last two slices, where a voice's harmonics are strongest. */
import { SLICE_SAMPLES } from "./slice-sound.ts";
import { SAMPLE_RATE_HZ } from "./sound.ts";

/** Every other sample is enough for this band, and halves the work. */
export const ANALYSIS_RATE_HZ: number = SAMPLE_RATE_HZ / 2;
const FFT_SIZE: number = 512;
export const BIN_HZ: number = ANALYSIS_RATE_HZ / FFT_SIZE;
/** Up to 2.5 kHz. */
export const BINS: number = 160;
export const WINDOW_SIZE: number = SLICE_SAMPLES;

const HANN: Float64Array = Float64Array.from(
  { length: WINDOW_SIZE },
  (_, index) => Math.sin((Math.PI * (index + 0.5)) / WINDOW_SIZE) ** 2,
);
/** One turn of a cosine. */
export const COSINES: Float64Array = Float64Array.from({ length: FFT_SIZE }, (_, index) =>
  Math.cos((2 * Math.PI * index) / FFT_SIZE),
);
const BIT_REVERSED: Uint16Array = Uint16Array.from({ length: FFT_SIZE }, (_, index) =>
  Number.parseInt([...index.toString(2).padStart(Math.log2(FFT_SIZE), "0")].reverse().join(""), 2),
);
/** The low-pass filter reaches this far back. */
const FILTER_REACH: number = 4;

export class Spectrometer {
  private readonly recent: Int16Array = new Int16Array(2 * SLICE_SAMPLES + FILTER_REACH);
  private readonly real: Float64Array = new Float64Array(FFT_SIZE);
  private readonly imaginary: Float64Array = new Float64Array(FFT_SIZE);

  /** Takes the next slice, and gives the power in each bin. */
  next(samples: Int16Array): Float32Array {
    const { recent, real, imaginary } = this;
    recent.copyWithin(0, SLICE_SAMPLES).fill(0, -SLICE_SAMPLES);
    recent.set(samples, recent.length - SLICE_SAMPLES);
    real.fill(0);
    imaginary.fill(0);
    for (let index = 0, at = 0; index < WINDOW_SIZE; index++, at += 2) {
      const outer = (recent[at] as number) + (recent[at + 4] as number);
      const inner = (recent[at + 1] as number) + (recent[at + 3] as number);
      const lowPassed = (outer + 4 * inner + 6 * (recent[at + 2] as number)) / 16;
      real[BIT_REVERSED[index] as number] = lowPassed * (HANN[index] as number);
    }
    transform(real, imaginary);
    const power = new Float32Array(BINS);
    for (let bin = 0; bin < BINS; bin++)
      power[bin] = (real[bin] as number) ** 2 + (imaginary[bin] as number) ** 2;
    return power;
  }
}

/** Cooley and Tukey's FFT, in place, of input in bit-reversed order. */
function transform(real: Float64Array, imaginary: Float64Array): void {
  for (let half = 1; half < FFT_SIZE; half *= 2) {
    const step = FFT_SIZE / (2 * half);
    for (let offset = 0; offset < half; offset++) {
      const cosine = COSINES[offset * step] as number;
      const minusSine = COSINES[offset * step + FFT_SIZE / 4] as number;
      for (let low = offset, high = offset + half; low < FFT_SIZE; low += 2 * half, high += 2 * half) {
        const turnedReal = (real[high] as number) * cosine - (imaginary[high] as number) * minusSine;
        const turnedImaginary = (real[high] as number) * minusSine + (imaginary[high] as number) * cosine;
        real[high] = (real[low] as number) - turnedReal;
        imaginary[high] = (imaginary[low] as number) - turnedImaginary;
        real[low] = (real[low] as number) + turnedReal;
        imaginary[low] = (imaginary[low] as number) + turnedImaginary;
      }
    }
  }
}
