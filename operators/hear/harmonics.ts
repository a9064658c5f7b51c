/** Finds a voice's harmonics in what a spectrum has above the noise. */
import { indexOfMax } from "../maths.ts";
import { ANALYSIS_RATE_HZ, BIN_HZ, BINS, COSINES, WINDOW_SIZE } from "./spectrum.ts";

export interface Peak {
  hz: number;
  /** Its magnitude as a multiple of the noise's. */
  clarity: number;
}

export interface Harmonics {
  pitchHz: number;
  peaks: Peak[];
}

/** Below this lie rumble and the mains. */
const FIRST_BIN: number = Math.round(90 / BIN_HZ);
const SHORTEST_LAG: number = Math.floor(ANALYSIS_RATE_HZ / 500);
const LONGEST_LAG: number = Math.ceil(ANALYSIS_RATE_HZ / 65);
/** A bin of steady noise seldom rises further than this over the floor, and a peak must rise further still. */
const NOISE_MARGIN: number = 2;
const PEAK_MARGIN: number = 6;
/** A peak weaker than this share of the strongest may be only the window's leakage. */
const MIN_PEAK_SHARE: number = 0.003;
const MIN_PEAKS: number = 2;
/** The mean, over the bins, of the power above the noise as a multiple of it. */
const MIN_EXCESS: number = 1;
const MIN_PERIODICITY: number = 0.35;

/** How much a steady sound's autocorrelation fades at each lag through the window alone (Boersma, 1993). */
const WINDOW_FADE: Float64Array = Float64Array.from({ length: LONGEST_LAG + 1 }, (_, lag) => {
  const angle = (2 * Math.PI * lag) / WINDOW_SIZE;
  return (1 - lag / WINDOW_SIZE) * (2 / 3 + Math.cos(angle) / 3) + Math.sin(angle) / (2 * Math.PI);
});

/** Nothing, unless the sound stands out from the noise and repeats at a rate that a voice could have. */
export function findHarmonics(power: Float32Array, noise: Float32Array): Harmonics | undefined {
  const magnitudes = new Float32Array(BINS);
  let excess = 0;
  for (let bin = FIRST_BIN; bin < BINS; bin++) {
    const above = Math.max(0, (power[bin] as number) - NOISE_MARGIN * (noise[bin] as number));
    magnitudes[bin] = Math.sqrt(above);
    excess += above / (noise[bin] as number);
  }
  if (excess < MIN_EXCESS * (BINS - FIRST_BIN)) return undefined;
  const peaks = findPeaks(power, noise, (magnitudes[indexOfMax(magnitudes)] as number) ** 2);
  const pitchHz = peaks.length >= MIN_PEAKS ? findPitch(magnitudes) : undefined;
  return pitchHz === undefined ? undefined : { pitchHz, peaks };
}

function findPeaks(power: Float32Array, noise: Float32Array, strongest: number): Peak[] {
  const bins: number[] = [];
  for (let bin = FIRST_BIN; bin < BINS - 1; bin++) {
    const here = power[bin] as number;
    const least = Math.max(PEAK_MARGIN * (noise[bin] as number), MIN_PEAK_SHARE * strongest);
    if (here > least && here > (power[bin - 1] as number) && here >= (power[bin + 1] as number))
      bins.push(bin);
  }
  return bins.map((bin) => {
    // The top of a parabola through the log powers.
    const below = Math.log(((power[bin - 1] as number) + 1) / (power[bin] as number));
    const above = Math.log(((power[bin + 1] as number) + 1) / (power[bin] as number));
    const hz = (bin + (below - above) / (2 * (below + above))) * BIN_HZ;
    return { hz, clarity: Math.sqrt((power[bin] as number) / (noise[bin] as number)) };
  });
}

/** From the autocorrelation of magnitudes, not powers, so that one formant cannot rule it (Tolonen and Karjalainen, 2000). */
function findPitch(magnitudes: Float32Array): number | undefined {
  const bins: number[] = [];
  for (let bin = FIRST_BIN; bin < BINS; bin++) if ((magnitudes[bin] as number) > 0) bins.push(bin);
  let bestLag: number | undefined;
  let best = 0;
  let before = correlate(magnitudes, bins, SHORTEST_LAG - 1);
  let here = correlate(magnitudes, bins, SHORTEST_LAG);
  for (let lag = SHORTEST_LAG; lag <= LONGEST_LAG; lag++) {
    const after = correlate(magnitudes, bins, lag + 1);
    if (here > best && here > before && here >= after) {
      bestLag = lag;
      best = here;
    }
    before = here;
    here = after;
  }
  if (bestLag === undefined) return undefined;
  const periodicity = best / (correlate(magnitudes, bins, 0) * (WINDOW_FADE[bestLag] as number));
  return periodicity >= MIN_PERIODICITY ? ANALYSIS_RATE_HZ / bestLag : undefined;
}

function correlate(magnitudes: Float32Array, bins: readonly number[], lag: number): number {
  const cosines = COSINES;
  const turn = cosines.length - 1;
  let total = 0;
  for (let index = 0; index < bins.length; index++) {
    const bin = bins[index] as number;
    total += (magnitudes[bin] as number) * (cosines[(bin * lag) & turn] as number);
  }
  return total;
}
