import { mean, range, sum } from "../../../operators/maths.ts";
import type { VisualTokens } from "../../../operators/models.ts";
import type { InputPruning } from "../../../operators/retain/policy.ts";

const meanRow = (rows: number[][]) => rows[0]!.map((_, column) => mean(rows.map((row) => row[column]!)));
const cosine = (a: number[], b: number[]) =>
  sum(a.map((value, column) => value * b[column]!)) / (Math.hypot(...a) * Math.hypot(...b));

/** STC over a whole stream, straight from its formula. */
export function referencePruning(frames: readonly VisualTokens[], settings: InputPruning): VisualTokens[] {
  const { keepShare, temporalWeight, historyFrames } = settings;
  const means: number[][] = [];
  return frames.map(({ values, scales }) => {
    const width = values.length / scales.length;
    const raw = range(0, scales.length).map((row) => [...values.subarray(row * width, (row + 1) * width)]);
    const rows = raw.map((row, place) => row.map((value) => value * scales[place]!));
    const spatial = meanRow(rows);
    const temporal = means.length > 0 ? meanRow(means.slice(-(historyFrames ?? means.length))) : spatial;
    means.push(spatial);
    const scores = rows.map(
      (row) =>
        temporalWeight * (1 - cosine(row, temporal)) + (1 - temporalWeight) * (1 - cosine(row, spatial)),
    );
    const count = Math.max(1, Math.floor(keepShare * rows.length));
    const isKept = (_: unknown, place: number) =>
      scores.filter((score) => score > scores[place]!).length < count;
    return { values: Int8Array.from(raw.filter(isKept).flat()), scales: scales.filter(isKept) };
  });
}
