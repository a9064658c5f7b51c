/**
 * Places a thing that the detector has no name for. A tile says only that it is somewhere within, so every view's
 * tiles vote on the surface points of the best one, and the thing is where the good tiles cross.
 */
import { indexOfMax, sum } from "../maths.ts";
import { boxAround, clipped, holds, padded } from "./boxes.ts";
import { radiusOf, spreadOut } from "./cloud.ts";
import { distanceM, type Vec3 } from "./geometry.ts";
import type { Solid } from "./lift.ts";
import { REGIONS } from "./regions.ts";
import type { ScoredView } from "./score-views.ts";
import {
  type Box,
  type DepthViewpoint,
  depthMAt,
  type Pixel,
  pixelOf,
  pointAt,
  readingsIn,
  WHOLE_PICTURE,
} from "./viewpoint.ts";

export interface Voter extends Pick<ScoredView, "regionPoints"> {
  viewpoint: DepthViewpoint;
}

/** A tile votes for its points if it is within this of the best. These were chosen on the tuning questions. */
const FOR_WITHIN_POINTS: number = 4;
/** A tile may miss a thing that is there, so it has little say against. */
const MOST_AGAINST: number = -0.5;
const WINNING_SHARE: number = 0.3;
const SAME_SURFACE_M: number = 0.3;
/** Winners further than this from the rest are behind or in front of the thing. */
const MAX_RADIUS_M: number = 0.75;
const SAMPLE_STEP_PX: number = 4;
const KEPT_POINTS: number = 32;

/** Undefined if the best region has no depth readings. */
export function pinpoint(best: Voter, others: readonly Voter[]): (Solid & { box: Box }) | undefined {
  const { pose, lens, depth } = best.viewpoint;
  const region = indexOfMax(best.regionPoints);
  const bar = (best.regionPoints[region] as number) - FOR_WITHIN_POINTS;
  const ranked = readingsIn(depth, REGIONS[region] as Box, SAMPLE_STEP_PX)
    .map((pixel) => {
      const pointM = pointAt(pose, lens, pixel);
      return { pixel, pointM, votes: sum([best, ...others].map((voter) => votesFor(pointM, voter, bar))) };
    })
    .sort((a, b) => b.votes - a.votes);
  const least = ranked[Math.floor(WINNING_SHARE * ranked.length)]?.votes;
  if (least === undefined) return undefined;
  const winners = ranked.filter(({ votes }) => votes >= least);
  // The mean of points on two surfaces would hang in the air between them.
  const centrality = winners.map((one) => -sum(winners.map((other) => distanceM(one.pointM, other.pointM))));
  const positionM = winners[indexOfMax(centrality)]?.pointM as Vec3;
  const near = winners.filter(({ pointM }) => distanceM(pointM, positionM) <= MAX_RADIUS_M);
  const pointsM = near.map(({ pointM }) => pointM);
  const [padU, padV] = [SAMPLE_STEP_PX / depth.width, SAMPLE_STEP_PX / depth.height];
  return {
    positionM,
    radiusM: radiusOf(pointsM, positionM),
    pointsM: spreadOut(pointsM, KEPT_POINTS),
    box: clipped(padded(boxAround(near.map(({ pixel }) => pixel)), padU, padV)),
  };
}

/** Where a point shows in a view. Undefined if it is outside, hidden, or not there. */
export function sightOf({ pose, lens, depth }: DepthViewpoint, pointM: Vec3): Pixel | undefined {
  const pixel = pixelOf(pose, lens, pointM);
  const readM = pixel && depthMAt(depth, pixel.u, pixel.v);
  return pixel && (!readM || Math.abs(readM - pixel.depthM) <= SAME_SURFACE_M) ? pixel : undefined;
}

function votesFor(pointM: Vec3, { viewpoint, regionPoints }: Voter, bar: number): number {
  const pixel = sightOf(viewpoint, pointM);
  if (!pixel) return 0;
  return sum(
    regionPoints.map((points, region) => {
      const box = REGIONS[region] as Box;
      return box !== WHOLE_PICTURE && holds(box, pixel) ? Math.max(points - bar, MOST_AGAINST) : 0;
    }),
  );
}
