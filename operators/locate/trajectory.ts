/** Matches poses and depth images to a frame by capture time. */
import { sum } from "../maths.ts";
import { distanceM, minus, type Pose, plus, type Quaternion, times } from "./geometry.ts";

export interface Stamped {
  timeUs: number;
}

export interface StampedPose extends Stamped {
  pose: Pose;
  /** Poses in different worlds are never blended. */
  frame?: string;
}

export const MAX_POSE_GAP_US: number = 200_000;
/** Stamps this close count as one moment, as in the TUM benchmark's tools. */
const SAME_MOMENT_US: number = 20_000;
/** A depth image this far from a frame's time can still be warped to it. */
const MAX_DEPTH_GAP_US: number = 250_000;

const SAME_STAMP_US: number = 1000;
// A step is a jump if it is longer than the slack and what the speed explains.
const JUMP_SLACK_M: number = 0.2;
const JUMP_SLACK_DEG: number = 20;
const USUAL_M_PER_S: number = 3;
const USUAL_DEG_PER_S: number = 360;

/** In a list sorted by time, the place of the first item that is not earlier than `timeUs`. */
export function placeOf(sorted: readonly Stamped[], timeUs: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as Stamped).timeUs < timeUs) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nearest<Item extends Stamped>(
  sorted: readonly Item[],
  timeUs: number,
  withinUs: number,
): Item | undefined {
  const place = placeOf(sorted, timeUs);
  const gapUs = (item: Item | undefined): number => Math.abs((item?.timeUs ?? Infinity) - timeUs);
  const [before, after] = [sorted[place - 1], sorted[place]];
  const best = gapUs(before) < gapUs(after) ? before : after;
  return gapUs(best) <= withinUs ? best : undefined;
}

/** Undefined in a long gap, at a jump, or at a change of world. Other fields are the earlier pose's. */
export function poseAtTime<Item extends StampedPose>(
  sorted: readonly Item[],
  timeUs: number,
): Item | undefined {
  const place = placeOf(sorted, timeUs);
  const [before, after] = [sorted[place - 1], sorted[place]];
  if (!before || !after || after.timeUs - before.timeUs > MAX_POSE_GAP_US + SAME_STAMP_US)
    return nearest(sorted, timeUs, SAME_MOMENT_US);
  if (after.timeUs === timeUs) return after;
  if (breaksAt(sorted, place)) return nearest(sorted, timeUs, SAME_STAMP_US);
  const share = (timeUs - before.timeUs) / (after.timeUs - before.timeUs);
  const [from, to] = [before.pose, after.pose];
  const pose = {
    positionM: plus(from.positionM, times(minus(to.positionM, from.positionM), share)),
    orientation: slerp(from.orientation, to.orientation, share),
  };
  return { ...before, timeUs, pose };
}

/**
 * The depth image that serves a frame. `takenFrom` is set if it is of another moment, and must be warped.
 * One whose own pose is unknown serves only if it is of nearly the same moment.
 */
export function depthFor<Depth extends Stamped>(
  depths: readonly Depth[],
  poses: readonly StampedPose[],
  timeUs: number,
): { depth: Depth; takenFrom?: Pose | undefined } | undefined {
  const depth = nearest(depths, timeUs, MAX_DEPTH_GAP_US);
  if (!depth) return undefined;
  const gapUs = Math.abs(depth.timeUs - timeUs);
  if (gapUs <= SAME_STAMP_US) return { depth };
  const takenFrom = isUnbroken(poses, depth.timeUs, timeUs)
    ? poseAtTime(poses, depth.timeUs)?.pose
    : undefined;
  return takenFrom || gapUs <= SAME_MOMENT_US ? { depth, takenFrom } : undefined;
}

/** Whether the poses between two times are of one world, with no jump. */
function isUnbroken(sorted: readonly StampedPose[], oneUs: number, otherUs: number): boolean {
  const last = Math.min(placeOf(sorted, Math.max(oneUs, otherUs)), sorted.length - 1);
  for (let place = Math.max(1, placeOf(sorted, Math.min(oneUs, otherUs) + 1)); place <= last; place++)
    if (breaksAt(sorted, place)) return false;
  return true;
}

/** The whole rotation between two poses, roll included. */
export function rotationDeg(a: Pose, b: Pose): number {
  return (Math.acos(Math.min(1, Math.abs(cosineOf(a.orientation, b.orientation)))) * 360) / Math.PI;
}

/** Between `place` and the pose before it. A fast vehicle is told from a jump by the steps on either side. */
function breaksAt(sorted: readonly StampedPose[], place: number): boolean {
  const [before, after] = [sorted[place - 1], sorted[place]] as [StampedPose, StampedPose];
  const speedsMPerS = [place - 1, place + 1].flatMap((end) => {
    const [a, b] = [sorted[end - 1], sorted[end]];
    return a && b ? [(distanceM(a.pose.positionM, b.pose.positionM) * 1e6) / (b.timeUs - a.timeUs)] : [];
  });
  const speedMPerS = Math.max(USUAL_M_PER_S, speedsMPerS.length > 0 ? 2 * Math.min(...speedsMPerS) : 0);
  const gapS = (after.timeUs - before.timeUs) / 1e6;
  return (
    before.frame !== after.frame ||
    distanceM(before.pose.positionM, after.pose.positionM) > JUMP_SLACK_M + speedMPerS * gapS ||
    rotationDeg(before.pose, after.pose) > JUMP_SLACK_DEG + USUAL_DEG_PER_S * gapS
  );
}

function cosineOf(a: Quaternion, b: Quaternion): number {
  return sum(a.map((value, place) => value * (b[place] as number)));
}

/** By the shorter way round (Shoemake, 1985). */
function slerp(from: Quaternion, to: Quaternion, share: number): Quaternion {
  const cosine = cosineOf(from, to);
  const angle = Math.acos(Math.min(1, Math.abs(cosine)));
  const weight = (part: number): number => (angle < 1e-6 ? part : Math.sin(part * angle) / Math.sin(angle));
  const [first, second] = [weight(1 - share), weight(share) * (cosine < 0 ? -1 : 1)];
  const mixed = (place: 0 | 1 | 2 | 3): number => first * from[place] + second * to[place];
  return [mixed(0), mixed(1), mixed(2), mixed(3)];
}
