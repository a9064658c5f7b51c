/** Decides "not seen" for a map. Its tiles give look-alikes many chances, so the model always checks. */
import { mean, median, sigmoid } from "../maths.ts";
import { subjectLogit } from "../recall/check-subject.ts";
import { type SearchableView, scoreViews } from "./score-views.ts";
import { type Seeker, shownOf } from "./show-view.ts";
import type { Sought } from "./sought.ts";

/** A logistic fit to things present in and absent from a walk; docs/spatial-memory.md has the method. */
const ODDS = { base: -6.81, perPoint: 0.96, perYesLogit: 1.11 } as const;
/** Some phrases match everything a little. A small map cannot show how much, so the usual amount counts as a few views. */
const USUAL = { points: 1.6, views: 8 } as const;
const CHECKED_VIEWS: number = 3;
const CHECK_NEEDS_MS: number = 3000;
/** Below this a thing is "not seen". */
export const MIN_MAP_PRESENCE: number = 0.5;
export const SURE_PRESENCE: number = 0.9;
/** The model is seldom surer than this, so it is not asked where that would not be enough. */
const HIGH_YES_LOGIT: number = 4;

/** The probability that the subject is in one of the views. It is only rough below `wanted`. */
export async function presenceIn(
  source: Seeker,
  views: readonly SearchableView[],
  { subject, subjectCue }: Sought,
  wanted: number = MIN_MAP_PRESENCE,
): Promise<number> {
  const ranked = scoreViews(views, subjectCue);
  if (!ranked[0]) return 0;
  const medianPoints = median(ranked.flatMap(({ regionPoints }) => regionPoints));
  const floorPoints =
    (medianPoints * views.length + USUAL.points * USUAL.views) / (views.length + USUAL.views);
  const bySearch = ODDS.base + ODDS.perPoint * (ranked[0].points - floorPoints);
  const checked = ranked.slice(0, CHECKED_VIEWS);
  const logits: number[] = [];
  const presenceIf = (rest: number): number =>
    sigmoid(bySearch + ODDS.perYesLogit * mean(checked.map((_, place) => logits[place] ?? rest)));
  for (const { view } of checked) {
    if (presenceIf(HIGH_YES_LOGIT) < wanted) break;
    if (logits.length > 0 && source.leftMs() < CHECK_NEEDS_MS) return presenceIf(mean(logits));
    logits.push(await subjectLogit(source.models, await shownOf(source, view), subject));
  }
  return presenceIf(0);
}
