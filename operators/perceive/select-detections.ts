/** From a detector's many guesses to the few objects worth keeping. */
import { areaOf, clipped, overlapOf } from "../locate/boxes.ts";
import type { Detection } from "../locate/viewpoint.ts";

export const MIN_CONFIDENCE: number = 0.4;
export const MAX_DETECTIONS: number = 32;
const MAX_OVERLAP_OF_ONE_LABEL: number = 0.5;
/** A cup on a table overlaps it; only the very same box under two labels is one thing. */
const MAX_OVERLAP_OF_TWO_LABELS: number = 0.9;

/** Greedy non-maximum suppression, best first. Boxes are clipped to the picture, and empty ones dropped. */
export function selectDetections(guesses: readonly Detection[]): Detection[] {
  const candidates = guesses
    .filter(({ confidence }) => confidence >= MIN_CONFIDENCE)
    .map(({ label, confidence, box }) => ({ label: label.toLowerCase(), confidence, box: clipped(box) }))
    .filter(({ box }) => areaOf(box) > 0)
    .sort((a, b) => b.confidence - a.confidence);
  const kept: Detection[] = [];
  for (const candidate of candidates) {
    if (kept.length === MAX_DETECTIONS) break;
    if (!kept.some((better) => isDuplicate(candidate, better))) kept.push(candidate);
  }
  return kept;
}

function isDuplicate(a: Detection, b: Detection): boolean {
  return (
    overlapOf(a.box, b.box) > (a.label === b.label ? MAX_OVERLAP_OF_ONE_LABEL : MAX_OVERLAP_OF_TWO_LABELS)
  );
}
