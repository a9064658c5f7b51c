import type { Machine } from "../flow/stateful.ts";
import { sum } from "../maths.ts";
import { findHarmonics, type Harmonics, type Peak } from "./harmonics.ts";
import { NoiseFloor } from "./noise-floor.ts";
import { SLICES_PER_SECOND, type Slice } from "./slice-sound.ts";
import { Spectrometer } from "./spectrum.ts";

export interface JudgedSlice extends Slice {
  /** "pitched" could be a voice or a tone. "voice" also moves as only a voice does. */
  verdict: "other" | "pitched" | "voice";
}

/** A slice is judged by a noise floor that has seen this far past it, so sound may begin in mid-word. */
const LOOK_AHEAD_SLICES: number = SLICES_PER_SECOND;
/** From one slice to the next, in octaves. Noise that happens to repeat does so at any rate. */
const MAX_PITCH_STEP: number = 0.17;
const MIN_PITCHED_STEPS: number = 2;
/** A voice's harmonics slide together, by at least this share within a few steps. A tone's stay where they are. */
const MIN_SLIDE: number = 0.004;
/** Noise alone moves a peak by up to this, divided by its clarity. */
const NOISE_JITTER_HZ: number = 40;
const RECENT_STEPS: number = 8;

export class VoiceJudge implements Machine<Slice, JudgedSlice> {
  private spectrometer: Spectrometer = new Spectrometer();
  private floor: NoiseFloor = new NoiseFloor();
  private readonly waiting: { slice: Slice; power: Float32Array }[] = [];
  private previous: Harmonics | undefined;
  /** The last steps of an unbroken run of pitch. */
  private slides: number[] = [];

  next(slice: Slice): JudgedSlice[] {
    const judged = slice.followsBreak ? this.flush() : [];
    const power = this.spectrometer.next(slice.samples);
    this.floor.add(power);
    this.waiting.push({ slice, power });
    return judged.concat(this.judgeAllBut(LOOK_AHEAD_SLICES));
  }

  flush(): JudgedSlice[] {
    const judged = this.judgeAllBut(0);
    this.spectrometer = new Spectrometer();
    this.floor = new NoiseFloor();
    this.previous = undefined;
    return judged;
  }

  private judgeAllBut(count: number): JudgedSlice[] {
    return this.waiting
      .splice(0, Math.max(0, this.waiting.length - count))
      .map(({ slice: { samples, timeUs, followsBreak }, power }) => ({
        samples,
        timeUs,
        followsBreak,
        verdict: this.judge(findHarmonics(power, this.floor.power)),
      }));
  }

  private judge(now: Harmonics | undefined): JudgedSlice["verdict"] {
    const before = this.previous;
    this.previous = now;
    if (!now || !before || !isSamePitch(before.pitchHz, now.pitchHz)) {
      this.slides = [];
      return "other";
    }
    const { slides } = this;
    if (slides.push(slideOf(before.peaks, now.peaks)) > RECENT_STEPS) slides.shift();
    if (slides.length < MIN_PITCHED_STEPS) return "other";
    // The edge of a beep can jolt one step, so the largest does not count.
    const total = sum(slides);
    const largest = Math.max(...slides.map((slide) => slide * Math.sign(total)));
    const doubt = NOISE_JITTER_HZ / Math.hypot(...now.peaks.map(({ hz, clarity }) => hz * clarity));
    return Math.abs(total) - largest >= MIN_SLIDE + doubt ? "voice" : "pitched";
  }
}

/** An estimate of pitch is often out by an octave. */
function isSamePitch(aHz: number, bHz: number): boolean {
  const octaves = Math.log2(aHz / bHz);
  return Math.abs(octaves - Math.round(octaves)) <= MAX_PITCH_STEP;
}

/** The share by which the peaks have risen: the median, with the clearer and higher peaks counting for more. */
function slideOf(before: readonly Peak[], now: readonly Peak[]): number {
  const votes = now
    .flatMap((peak) => {
      const earlier = nearestTo(peak, before);
      // A peak that has only just appeared has not slid from anywhere.
      if (nearestTo(earlier, now) !== peak) return [];
      const weight = peak.hz * Math.min(peak.clarity, earlier.clarity);
      return [{ slide: Math.log(peak.hz / earlier.hz), weight }];
    })
    .filter(({ slide }) => Math.abs(slide) < MAX_PITCH_STEP * Math.LN2)
    .sort((a, b) => a.slide - b.slide);
  let left = sum(votes.map(({ weight }) => weight)) / 2;
  for (const { slide, weight } of votes) {
    left -= weight;
    if (left <= 0) return slide;
  }
  return 0;
}

function nearestTo({ hz }: Peak, peaks: readonly Peak[]): Peak {
  return peaks.reduce((a, b) => (Math.abs(a.hz - hz) < Math.abs(b.hz - hz) ? a : b));
}
