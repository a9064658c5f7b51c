/** An adaptation of STC's pruner (Wang et al., 2025): keeps the tokens least like both this frame and the past. */
import { cosineDistance, meanVector, range, scaledRows, toUnitLength } from "../maths.ts";
import type { VisualTokens } from "../models.ts";
import type { InputPruning } from "./policy.ts";

/** The mean tokens of the newest frames, or, with no limit on history, the one running mean of them all. */
export interface PruningHistory {
  means: Float32Array[];
  frames: number;
}

export const NO_HISTORY: PruningHistory = { means: [], frames: 0 };

export function keptTokenCount(tokens: number, pruning: InputPruning | null): number {
  return pruning ? Math.max(1, Math.floor(tokens * pruning.keepShare)) : tokens;
}

export function pruneInput(
  { values, scales }: VisualTokens,
  pruning: InputPruning,
  history: PruningHistory,
): { tokens: VisualTokens; history: PruningHistory } {
  const width = values.length / scales.length;
  const rows = scaledRows(values, scales);
  const mean = meanVector(rows);
  const spatial = toUnitLength(mean);
  const temporal = history.frames > 0 ? toUnitLength(meanVector(history.means)) : spatial;
  const { temporalWeight } = pruning;
  const scores = rows
    .map(toUnitLength)
    .map(
      (row) =>
        temporalWeight * cosineDistance(row, temporal) + (1 - temporalWeight) * cosineDistance(row, spatial),
    );
  const kept = range(0, rows.length)
    .sort((a, b) => (scores[b] as number) - (scores[a] as number))
    .slice(0, keptTokenCount(rows.length, pruning))
    .sort((a, b) => a - b);
  const keptValues = new Int8Array(kept.length * width);
  for (const [place, row] of kept.entries())
    keptValues.set(values.subarray(row * width, (row + 1) * width), place * width);
  return {
    tokens: {
      values: keptValues,
      scales: Float32Array.from(kept, (row) => scales[row] as number),
    },
    history: withFrame(history, mean, pruning.historyFrames),
  };
}

function withFrame(history: PruningHistory, mean: Float32Array, limit: number | null): PruningHistory {
  const frames = history.frames + 1;
  if (limit !== null) return { means: [...history.means, mean].slice(-limit), frames };
  const [running = mean] = history.means;
  return { means: [running.map((old, index) => old + ((mean[index] as number) - old) / frames)], frames };
}
