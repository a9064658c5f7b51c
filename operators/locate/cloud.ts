/** Small sets of points on a thing's surface. None may be empty. */
import { indexOfMax } from "../maths.ts";
import type { Vec3 } from "./geometry.ts";

/** This share of the points at each extreme is taken for strays. */
const STRAY_SHARE: number = 0.05;

/** `distanceM` is several times slower, which tells in loops over pairs. */
function squaredDistance(a: Vec3, b: Vec3): number {
  return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2;
}

function extremesOf(values: readonly number[]): [low: number, high: number] {
  const sorted = Float64Array.from(values).sort();
  const strays = Math.floor(STRAY_SHARE * sorted.length);
  return [sorted[strays] as number, sorted[sorted.length - 1 - strays] as number];
}

/** Midway between the extremes. A mean would lean to the side that was seen most. */
export function middleOf(pointsM: readonly Vec3[]): Vec3 {
  const on = (axis: 0 | 1 | 2): number => {
    const [low, high] = extremesOf(pointsM.map((pointM) => pointM[axis]));
    return (low + high) / 2;
  };
  return [on(0), on(1), on(2)];
}

export function radiusOf(pointsM: readonly Vec3[], middleM: Vec3): number {
  return Math.sqrt(extremesOf(pointsM.map((pointM) => squaredDistance(pointM, middleM)))[1]);
}

/** At most `count` of them, each as far as can be from those before (farthest-point sampling). */
export function spreadOut(pointsM: readonly Vec3[], count: number): Vec3[] {
  if (pointsM.length <= count) return [...pointsM];
  const gaps = new Float64Array(pointsM.length).fill(Number.POSITIVE_INFINITY);
  const kept: Vec3[] = [];
  while (kept.length < count) {
    const next = pointsM[indexOfMax(gaps)] as Vec3;
    kept.push(next);
    for (let index = 0; index < gaps.length; index++) {
      gaps[index] = Math.min(gaps[index] as number, squaredDistance(pointsM[index] as Vec3, next));
    }
  }
  return kept;
}
