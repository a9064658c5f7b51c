/** How promising each place is for one question, and so which frontier to try. Adapts ExploreEQA (Ren et al., 2024). */
import { mean, range, sum } from "../maths.ts";
import { BLOCKED, type FloorPlan, stateAt } from "./floor-plan.ts";
import { type Frontier, OUTLOOK_M, PAST_EDGE_M, pointsAlong } from "./frontiers.ts";
import { minus, onFloor, times, type UpAxis, type Vec3 } from "./geometry.ts";
import { bearingOf, travelM } from "./routes.ts";

export interface ValueSample {
  pointM: Vec3;
  /** From 0 to 1. */
  value: number;
}

export interface RankedFrontier extends Frontier {
  /** The logarithm of the weight with which ExploreEQA would draw it. */
  score: number;
  travelM: number;
}

/** Only the last this many count. */
export const MAX_SAMPLES: number = 4096;
const DISC_RADIUS_M: number = 1;
const BLUR_SIGMA_M: number = 0.5;
const BLUR_REACH_M: number = 3 * BLUR_SIGMA_M;
/** The blur, at points half a sigma apart. */
const TAPS: readonly { x: number; y: number; weight: number }[] = range(-6, 7)
  .flatMap((row) => range(-6, 7).map((column) => [column / 2, row / 2] as const))
  .map(([x, y]) => ({ x: x * BLUR_SIGMA_M, y: y * BLUR_SIGMA_M, weight: Math.exp(-(x * x + y * y) / 2) }))
  .filter(({ x, y }) => Math.hypot(x, y) <= BLUR_REACH_M);
const TAPS_WEIGHT: number = sum(TAPS.map(({ weight }) => weight));
/** ExploreEQA's temperatures: each term of a score is divided by its own. */
export const TEMPERATURE = {
  unexplored: 0.2,
  open: 2,
  valueHere: 0.5,
  valueBeyond: 0.5,
  travelM: 10,
} as const;
const OPEN_M: number = 1;

/** Each sample fills a disc, overlapping discs are averaged, and the result is blurred. It is 0 far from any sample. */
export function valueField(samples: readonly ValueSample[], up: UpAxis): (pointM: Vec3) => number {
  const discs = samples
    .slice(-MAX_SAMPLES)
    .filter(({ value }) => Number.isFinite(value))
    .map(({ pointM, value }) => ({ at: onFloor(pointM, up), value: Math.max(0, Math.min(1, value)) }));
  return (pointM) => {
    const [x, y] = onFloor(pointM, up);
    const near = discs.filter(
      ({ at }) => (at[0] - x) ** 2 + (at[1] - y) ** 2 <= (DISC_RADIUS_M + BLUR_REACH_M) ** 2,
    );
    let blurred = 0;
    for (const tap of TAPS) {
      let [total, count] = [0, 0];
      for (const { at, value } of near) {
        if ((at[0] - x - tap.x) ** 2 + (at[1] - y - tap.y) ** 2 > DISC_RADIUS_M ** 2) continue;
        total += value;
        count++;
      }
      if (count > 0) blurred += (tap.weight * total) / count;
    }
    return blurred / TAPS_WEIGHT;
  };
}

/** Best first, where ExploreEQA draws one at random. Those that cannot be reached from `fromM` are left out. */
export function rankFrontiers(
  plan: FloorPlan,
  frontiers: readonly Frontier[],
  fromM: Vec3,
  valueAt: (pointM: Vec3) => number,
): RankedFrontier[] {
  const lengthTo = travelM(plan, fromM);
  return frontiers
    .flatMap((frontier): RankedFrontier[] => {
      const lengthM = lengthTo(frontier.positionM);
      if (lengthM === undefined) return [];
      const bearing = bearingOf(plan, frontier.positionM, frontier.towardM);
      const edgeM = minus(frontier.towardM, times(bearing, PAST_EDGE_M));
      const open = pointsAlong(plan, edgeM, bearing, OPEN_M).map((pointM) =>
        Number(stateAt(plan, pointM) !== BLOCKED),
      );
      const beyond = pointsAlong(plan, edgeM, bearing, OUTLOOK_M)
        .map((pointM) => valueAt(pointM))
        .filter((value) => value > 0);
      const score =
        frontier.unexploredShare / TEMPERATURE.unexplored +
        mean(open) / TEMPERATURE.open +
        valueAt(edgeM) / TEMPERATURE.valueHere +
        (beyond.length > 0 ? mean(beyond) : 0) / TEMPERATURE.valueBeyond -
        lengthM / TEMPERATURE.travelM;
      return [{ ...frontier, score, travelM: lengthM }];
    })
    .sort((a, b) => b.score - a.score);
}
