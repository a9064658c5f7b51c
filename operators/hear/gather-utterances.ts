import type { Machine } from "../flow/stateful.ts";
import { indexOfMax, range, sum } from "../maths.ts";
import type { JudgedSlice } from "./judge-voice.ts";
import { SLICE_SAMPLES, SLICES_PER_SECOND } from "./slice-sound.ts";
import { durationUsOf, type Utterance } from "./sound.ts";

/** Whisper hears 30 s at a time. */
const MAX_SLICES: number = 28 * SLICES_PER_SECOND;
/** Keeps the consonants, which have no pitch. */
const PADDING_SLICES: number = 0.5 * SLICES_PER_SECOND;
/** A pause of a second, with consonants on both sides of it. */
const HANG_OVER_SLICES: number = 1.4 * SLICES_PER_SECOND;
/** Pitch this near to a sure voice counts as speech too. */
const REACH_SLICES: number = 2 * SLICES_PER_SECOND;
/** Longer than the silence inside a word. */
const PAUSE_SLICES: number = 0.2 * SLICES_PER_SECOND;

/** Holds at most one utterance's worth of sound. */
export class Gatherer implements Machine<JudgedSlice, Utterance> {
  /** The open utterance, or else the last few seconds, which one may reach back to. */
  private readonly held: JudgedSlice[] = [];
  /** How many of those reach to the last speech. 0 if no utterance is open. */
  private spoken: number = 0;
  private sinceVoice: number = Number.POSITIVE_INFINITY;

  next(slice: JudgedSlice): Utterance[] {
    const { held } = this;
    const done = slice.followsBreak ? this.flush() : [];
    held.push(slice);
    this.sinceVoice = slice.verdict === "voice" ? 0 : this.sinceVoice + 1;
    if (slice.verdict !== "other" && this.sinceVoice <= REACH_SLICES) {
      if (this.spoken === 0) this.reachBack();
      this.spoken = held.length;
    }

    const quiet = held.length - this.spoken;
    if (this.spoken === 0) held.splice(0, held.length - REACH_SLICES - PADDING_SLICES);
    else if (quiet >= HANG_OVER_SLICES) done.push(this.take(this.spoken + PADDING_SLICES));
    else if (held.length >= MAX_SLICES)
      done.push(this.take(quiet >= PADDING_SLICES ? this.spoken + PADDING_SLICES : quietestPause(held)));
    return done;
  }

  flush(): Utterance[] {
    const done = this.spoken > 0 ? [this.take(this.spoken + PADDING_SLICES)] : [];
    this.held.length = 0;
    this.sinceVoice = Number.POSITIVE_INFINITY;
    return done;
  }

  private reachBack(): void {
    const firstPitched = this.held.findIndex(({ verdict }) => verdict !== "other");
    this.held.splice(0, firstPitched - PADDING_SLICES);
  }

  private take(count: number): Utterance {
    const slices = this.held.splice(0, count);
    this.spoken = Math.max(0, this.spoken - count);
    const samples = new Int16Array(sum(slices.map((slice) => slice.samples.length)));
    for (const [index, slice] of slices.entries()) samples.set(slice.samples, index * SLICE_SAMPLES);
    const startUs = (slices[0] as JudgedSlice).timeUs;
    return { startUs, endUs: startUs + durationUsOf(samples.length), samples };
  }
}

/** The middle of the quietest pause in the second half, so that neither part is a scrap. */
function quietestPause(slices: readonly JudgedSlice[]): number {
  const half = slices.length >> 1;
  const energies = slices
    .slice(half)
    .map(({ samples }) => samples.reduce((total, value) => total + value ** 2, 0));
  const quietness = range(0, energies.length - PAUSE_SLICES + 1).map(
    (start) => -sum(energies.slice(start, start + PAUSE_SLICES)),
  );
  return half + indexOfMax(quietness) + PAUSE_SLICES / 2;
}
