/** From a detector's many guesses to the few objects worth keeping. */
import type { Box, Detection } from "../locate/viewpoint.ts";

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

/** Intersection over union. */
export function boxOverlap(a: Box, b: Box): number {
  const shared = areaOf([
    Math.max(a[0], b[0]),
    Math.max(a[1], b[1]),
    Math.min(a[2], b[2]),
    Math.min(a[3], b[3]),
  ]);
  return shared && shared / (areaOf(a) + areaOf(b) - shared);
}

function isDuplicate(a: Detection, b: Detection): boolean {
  return (
    boxOverlap(a.box, b.box) > (a.label === b.label ? MAX_OVERLAP_OF_ONE_LABEL : MAX_OVERLAP_OF_TWO_LABELS)
  );
}

function areaOf([left, top, right, bottom]: Box): number {
  return Math.max(right - left, 0) * Math.max(bottom - top, 0);
}

function clipped([left, top, right, bottom]: Box): Box {
  return [Math.max(left, 0), Math.max(top, 0), Math.min(right, 1), Math.min(bottom, 1)];
}
