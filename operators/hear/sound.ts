/** All sound is mono, at this rate. */
export const SAMPLE_RATE_HZ: number = 16_000;

export interface SoundChunk {
  samples: Int16Array;
  /** Of the first sample, on the clock of the source's frames. */
  timeUs: number;
}

/** A stretch of sound that seems to hold speech. Its times are whole, and its samples fill them. */
export interface Utterance {
  startUs: number;
  endUs: number;
  samples: Int16Array;
}

export function durationUsOf(sampleCount: number): number {
  return Math.round((sampleCount * 1e6) / SAMPLE_RATE_HZ);
}
