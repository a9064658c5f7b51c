import { BINS } from "./spectrum.ts";

const SMOOTHING: number = 0.7;
/** The smoothed power means little until it has seen a few spectra. */
const SETTLING_SLICES: number = 4;
const BLOCK_SLICES: number = 25;
const BLOCKS: number = 6;
/** A minimum lies below the mean by about this factor. */
const BIAS: number = 3;
/** About what a noise of one step of the 16 bits gives. */
const LEAST_POWER: number = 60;

/**
 * The steady noise in each bin: the least smoothed power of the last three seconds, which speech always leaves
 * gaps for. Adapted from Martin's minimum statistics (2001), with fixed smoothing and bias.
 */
export class NoiseFloor {
  readonly power: Float32Array = new Float32Array(BINS).fill(LEAST_POWER);
  private readonly smoothed: Float32Array = new Float32Array(BINS);
  /** The minima of the finished blocks, of all those together, and of the open one. */
  private readonly blocks: Float32Array[] = [];
  private readonly earlier: Float32Array = unbounded();
  private open: Float32Array = unbounded();
  private slices: number = 0;

  add(spectrum: Float32Array): void {
    const { power, smoothed, earlier, open } = this;
    const keep = Math.min(SMOOTHING, this.slices / (this.slices + 1));
    const isSettled = ++this.slices > SETTLING_SLICES;
    for (let bin = 0; bin < BINS; bin++) {
      smoothed[bin] = keep * (smoothed[bin] as number) + (1 - keep) * (spectrum[bin] as number);
      if (!isSettled) continue;
      open[bin] = Math.min(open[bin] as number, smoothed[bin] as number);
      power[bin] = LEAST_POWER + BIAS * Math.min(open[bin] as number, earlier[bin] as number);
    }
    if (this.slices % BLOCK_SLICES === 0) this.closeBlock();
  }

  private closeBlock(): void {
    const { blocks, earlier } = this;
    if (blocks.push(this.open) === BLOCKS) blocks.shift();
    this.open = unbounded();
    earlier.fill(Number.POSITIVE_INFINITY);
    for (const block of blocks)
      for (let bin = 0; bin < BINS; bin++)
        earlier[bin] = Math.min(earlier[bin] as number, block[bin] as number);
  }
}

function unbounded(): Float32Array {
  return new Float32Array(BINS).fill(Number.POSITIVE_INFINITY);
}
