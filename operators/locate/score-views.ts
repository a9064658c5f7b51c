/** How well each part of each remembered view matches a phrase. */
import { indexOfMax } from "../maths.ts";
import { dotsWith } from "../packed-rows.ts";
import { POINTS_PER_PICTURE_COSINE } from "../recall/retrieve.ts";
import type { RememberedView } from "./spatial-memory.ts";

export type SearchableView = RememberedView & Required<Pick<RememberedView, "looks">>;

export interface ScoredView {
  view: SearchableView;
  /** For each of its `REGIONS`. */
  regionPoints: number[];
  /** The best of them. */
  region: number;
  points: number;
}

/** Best first. Of equals, the newer comes first. */
export function scoreViews(views: readonly SearchableView[], cue: Float32Array): ScoredView[] {
  return bestFirst(
    views.map((view) =>
      scored(
        view,
        dotsWith(view.looks, cue).map((cosine) => POINTS_PER_PICTURE_COSINE * cosine),
      ),
    ),
  );
}

export function scored(view: SearchableView, regionPoints: number[]): ScoredView {
  const region = indexOfMax(regionPoints);
  return { view, regionPoints, region, points: regionPoints[region] as number };
}

export function bestFirst(views: ScoredView[]): ScoredView[] {
  return views.sort((a, b) => b.points - a.points || b.view.timeMs - a.view.timeMs);
}
