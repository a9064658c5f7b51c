/** What it means that a known object was not detected. */
import { cosineAt, type Expected } from "./associate.ts";
import { boxAround, overlapOf, shareInside } from "./boxes.ts";
import { distanceM } from "./geometry.ts";
import { stateOf } from "./lift.ts";
import { isConfirmed, labelOf, type ObjectRow, type SightingRow } from "./object-row.ts";
import type { DepthViewpoint, Detection } from "./viewpoint.ts";

/** A view is like an earlier one within this angle, and this ratio of distances. */
const LIKE_COSINE: number = Math.cos((30 * Math.PI) / 180);
const LIKE_DISTANCE_RATIO: number = 1.3;
/** This share of an object must be in the picture for the detector to be blamed. */
const IN_PICTURE_SHARE: number = 0.8;
/** A doubtful object is dropped after this many misses in a row, or this many for each sighting. */
const MISSES_TO_DROP: number = 2;
/** What a miss counts against a doubtful object in a view unlike those that showed it. */
const UNLIKE_MISS: number = 0.5;
/** One miss is enough on a later visit, which is a second opinion in a way that the next frame is not. */
const RETURN_MS: number = 15_000;
/** A confirmed object with few sightings, and this many misses for each, was the detector's mistake. */
const FEW_SIGHTINGS: number = 3;
const MISSES_PER_SIGHTING: number = 3;
const MIN_MISSES_TO_RETIRE: number = 3;
/** A run of misses retires an object when its own record makes the run less likely than this. */
const CHANCE_OF_RUN: number = 0.01;
/** Misses come in runs, so those of an object that is often missed prove nothing. */
const MAX_MISS_RATE: number = 0.25;

interface MissingView {
  viewpoint: DepthViewpoint;
  timeMs: number;
  /** Undefined if the detector did not run. */
  detections: readonly Detection[] | undefined;
  /** Those that went to no object: too faint, without depth, or a repeat. */
  unplaced: readonly Detection[];
}

function likeSightings({ pose }: DepthViewpoint, { sightings, positionM }: ObjectRow): SightingRow[] {
  return sightings.filter(({ fromM }) => {
    const ratio = distanceM(pose.positionM, positionM) / distanceM(fromM, positionM);
    const isAsFar = ratio < LIKE_DISTANCE_RATIO && ratio > 1 / LIKE_DISTANCE_RATIO ** 2;
    return isAsFar && cosineAt(positionM, fromM, pose.positionM) > LIKE_COSINE;
  });
}

function isRunTooLong({ sightingCount, earlierMisses, misses }: ObjectRow): boolean {
  const missRate = (earlierMisses + 1) / (earlierMisses + sightingCount + 2);
  return missRate <= MAX_MISS_RATE && misses >= MIN_MISSES_TO_RETIRE && missRate ** misses < CHANCE_OF_RUN;
}

/** The same row if the view says nothing, and undefined if the object should be forgotten. */
export function afterMiss(view: MissingView, { row, pixels }: Expected): ObjectRow | undefined {
  const { viewpoint, timeMs } = view;
  // A view from before its last sighting says nothing of where it is now.
  if (row.goneMs !== null || timeMs < row.lastSeenMs) return row;
  const state = stateOf(viewpoint, row.pointsM);
  if (state === "empty") return isConfirmed(row) ? { ...row, goneMs: timeMs } : undefined;
  if (!view.detections || state === "unseen" || pixels.length < IN_PICTURE_SHARE * row.pointsM.length)
    return row;

  const outline = boxAround(pixels);
  const mayBeIt = ({ label, box }: Detection): boolean =>
    label === labelOf(row) ? shareInside(outline, box) > 0.5 : overlapOf(outline, box) > 0.5;
  // A box that went to another object is no excuse for a weak one, which may well be its duplicate.
  const isWeak = row.sightingCount <= FEW_SIGHTINGS || !isConfirmed(row);
  if ((isWeak ? view.unplaced : view.detections).some(mayBeIt)) return row;

  const like = likeSightings(viewpoint, row);
  if (!isConfirmed(row)) {
    if (timeMs - row.lastSeenMs > RETURN_MS) return undefined;
    const misses = row.misses + (like.length > 0 ? 1 : UNLIKE_MISS);
    const isRefuted =
      misses >= MISSES_TO_DROP || misses + row.earlierMisses >= MISSES_TO_DROP * row.sightingCount;
    return isRefuted ? undefined : { ...row, misses };
  }
  if (like.length === 0) return row;
  const missed = { ...row, misses: row.misses + 1 };
  if (isWeak && missed.misses + row.earlierMisses >= MISSES_PER_SIGHTING * row.sightingCount)
    return undefined;
  if (like.some(({ standsOut }) => standsOut)) return { ...row, earlierMisses: row.earlierMisses + 1 };
  return isRunTooLong(missed) ? { ...missed, goneMs: timeMs } : missed;
}
