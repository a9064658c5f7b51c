/** Whisper's input features: 25 ms Hann windows every 10 ms, in Slaney's mel bands. */
import { SAMPLE_RATE_HZ } from "../../operators/hear/sound.ts";

export const HOP_SAMPLES: number = 160;
/** The window is RADIX², so its transform is two rounds of short ones (Cooley and Tukey). */
const RADIX: number = 20;
const WINDOW_SAMPLES: number = RADIX * RADIX;
const BINS: number = WINDOW_SAMPLES / 2 + 1;
const MIN_LOG_POWER: number = -10;
const KEPT_DECADES: number = 8;

const turn = (step: number): number => (-2 * Math.PI * step) / WINDOW_SAMPLES;
const COSINES: Float64Array = Float64Array.from({ length: WINDOW_SAMPLES }, (_, at) => Math.cos(turn(at)));
const SINES: Float64Array = Float64Array.from({ length: WINDOW_SAMPLES }, (_, at) => Math.sin(turn(at)));
const HANN: Float64Array = COSINES.map((cosine) => (1 - cosine) / 2);

interface MelBand {
  firstBin: number;
  weights: number[];
}

/** As [bands, frames]. Silence fills the frames that the samples do not reach. */
export function logMel(samples: Int16Array, bandCount: number, frames: number): Float32Array {
  const bands = melBands(bandCount);
  const features = new Float32Array(bandCount * frames).fill(MIN_LOG_POWER);
  const lastSample = frames * HOP_SAMPLES - 1;
  const heardFrames = Math.min(frames, Math.ceil((samples.length + WINDOW_SAMPLES / 2) / HOP_SAMPLES));
  const window = new Float64Array(WINDOW_SAMPLES);
  let peak = MIN_LOG_POWER;
  for (let frame = 0; frame < heardFrames; frame++) {
    for (let index = 0; index < WINDOW_SAMPLES; index++) {
      // The sound is mirrored at both ends.
      const at = Math.abs(frame * HOP_SAMPLES + index - WINDOW_SAMPLES / 2);
      const sample = samples[Math.min(at, 2 * lastSample - at)] ?? 0;
      window[index] = (sample / 32_768) * (HANN[index] as number);
    }
    const powers = powerSpectrum(window);
    bands.forEach(({ firstBin, weights }, band) => {
      const power = weights.reduce(
        (sum, weight, bin) => sum + weight * (powers[firstBin + bin] as number),
        0,
      );
      const logPower = Math.max(Math.log10(power), MIN_LOG_POWER);
      features[band * frames + frame] = logPower;
      peak = Math.max(peak, logPower);
    });
  }
  return features.map((logPower) => (Math.max(logPower, peak - KEPT_DECADES) + 4) / 4);
}

function powerSpectrum(window: Float64Array): Float64Array {
  const powers = new Float64Array(BINS);
  const [reals, imaginaries] = [new Float64Array(RADIX), new Float64Array(RADIX)];
  for (let residue = 0; residue < RADIX; residue++) {
    reals.fill(0);
    imaginaries.fill(0);
    for (let start = 0; start < WINDOW_SAMPLES; start += RADIX) {
      const step = (start * residue) % WINDOW_SAMPLES;
      const cosine = COSINES[step] as number;
      const sine = SINES[step] as number;
      for (let phase = 0; phase < RADIX; phase++) {
        reals[phase] = (reals[phase] as number) + (window[start + phase] as number) * cosine;
        imaginaries[phase] = (imaginaries[phase] as number) + (window[start + phase] as number) * sine;
      }
    }
    for (let bin = residue; bin < BINS; bin += RADIX) {
      let real = 0;
      let imaginary = 0;
      for (let phase = 0, step = 0; phase < RADIX; phase++) {
        const cosine = COSINES[step] as number;
        const sine = SINES[step] as number;
        real += (reals[phase] as number) * cosine - (imaginaries[phase] as number) * sine;
        imaginary += (reals[phase] as number) * sine + (imaginaries[phase] as number) * cosine;
        step += step + bin < WINDOW_SAMPLES ? bin : bin - WINDOW_SAMPLES;
      }
      powers[bin] = real * real + imaginary * imaginary;
    }
  }
  return powers;
}

/** Triangles of equal area, on a scale that is linear up to 1 kHz (15 mels) and logarithmic above. */
function melBands(count: number): MelBand[] {
  const logStep = Math.log(6.4) / 27;
  const topMel = 15 + Math.log(SAMPLE_RATE_HZ / 2 / 1000) / logStep;
  const edgeHz = (edge: number): number => {
    const mel = (topMel * edge) / (count + 1);
    return mel < 15 ? (mel * 1000) / 15 : 1000 * Math.exp((mel - 15) * logStep);
  };
  const binHz = SAMPLE_RATE_HZ / WINDOW_SAMPLES;
  return Array.from({ length: count }, (_, band) => {
    const [lowHz, peakHz, highHz] = [edgeHz(band), edgeHz(band + 1), edgeHz(band + 2)];
    const firstBin = Math.ceil(lowHz / binHz);
    const weights = Array.from({ length: Math.floor(highHz / binHz) + 1 - firstBin }, (_, bin) => {
      const hz = (firstBin + bin) * binHz;
      const height = Math.min((hz - lowHz) / (peakHz - lowHz), (highHz - hz) / (highHz - peakHz));
      return (2 * height) / (highHz - lowHz);
    });
    return { firstBin, weights };
  });
}
