import type { Machine } from "../flow/stateful.ts";
import { durationUsOf, SAMPLE_RATE_HZ, type SoundChunk } from "./sound.ts";

export const SLICES_PER_SECOND: number = 50;
export const SLICE_SAMPLES: number = SAMPLE_RATE_HZ / SLICES_PER_SECOND;

/** 20 ms of sound. Only the last one before a break or the end may be shorter. */
export interface Slice extends SoundChunk {
  /** It does not go on from the slice before it. */
  followsBreak: boolean;
}

/** A timestamp that is out by less than this is taken for jitter. */
const JITTER_US: number = 30_000;
/** A shorter gap is filled with silence, and a shorter overlap is dropped. */
const BREAK_US: number = 1_000_000;

/** Cuts chunks of any size into even slices whose times only rise. */
export class Slicer implements Machine<SoundChunk, Slice> {
  private open: Int16Array = new Int16Array(SLICE_SAMPLES);
  private filled: number = 0;
  private openUs: number | undefined;
  private followsBreak: boolean = true;
  /** What the source's clock has lost by jumping back. */
  private shiftUs: number = 0;

  next({ samples, timeUs }: SoundChunk): Slice[] {
    if (samples.length === 0) return [];
    const startUs = Math.round(timeUs) + this.shiftUs;
    this.openUs ??= startUs;
    const gapUs = startUs - this.openUs - durationUsOf(this.filled);
    if (gapUs >= BREAK_US) {
      const last = this.flush();
      this.openUs = startUs;
      this.followsBreak = true;
      return [...last, ...this.add(samples)];
    }
    if (gapUs <= -BREAK_US) this.shiftUs -= gapUs;
    if (gapUs <= -BREAK_US || Math.abs(gapUs) < JITTER_US) return this.add(samples);
    const gapSamples = Math.round((gapUs * SAMPLE_RATE_HZ) / 1e6);
    if (gapSamples < 0) return this.add(samples.subarray(-gapSamples));
    return [...this.add(new Int16Array(gapSamples)), ...this.add(samples)];
  }

  flush(): Slice[] {
    return this.filled > 0 ? [this.close()] : [];
  }

  private add(samples: Int16Array): Slice[] {
    const slices: Slice[] = [];
    for (let offset = 0; offset < samples.length; ) {
      const part = samples.subarray(offset, offset + SLICE_SAMPLES - this.filled);
      this.open.set(part, this.filled);
      this.filled += part.length;
      offset += part.length;
      if (this.filled === SLICE_SAMPLES) slices.push(this.close());
    }
    return slices;
  }

  private close(): Slice {
    const timeUs = this.openUs ?? 0;
    const slice = { samples: this.open.subarray(0, this.filled), timeUs, followsBreak: this.followsBreak };
    this.openUs = timeUs + durationUsOf(this.filled);
    this.open = new Int16Array(SLICE_SAMPLES);
    this.filled = 0;
    this.followsBreak = false;
    return slice;
  }
}
