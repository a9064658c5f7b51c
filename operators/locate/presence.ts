/** Decides "not seen" for a map. Its tiles give look-alikes many chances, so the model always checks. */
import { type PictureSource, pictureOf } from "../describe/pictures.ts";
import { sigmoid } from "../maths.ts";
import type { PromptPicture } from "../models.ts";
import { yesLogit } from "../recall/check-subject.ts";
import { type SearchableView, scoreViews } from "./score-views.ts";
import type { Sought } from "./sought.ts";

/** A logistic fit to the tuning questions; docs/spatial-memory.md has the method. */
const ODDS = { perPoint: 0.5, perYesLogit: 1.6, base: -6 } as const;
export const MIN_MAP_PRESENCE: number = 0.4;
/** An explorer stops for no less. */
export const SURE_PRESENCE: number = 0.8;
/** No model is asked about a view that matches less. */
const LEAST_POINTS: number = 3;
const MAX_CHECKED_VIEWS: number = 2;

export async function shownOf(source: PictureSource, { keyframeId, remains }: SearchableView): Promise<PromptPicture> {
  if (!remains) return pictureOf(source, keyframeId, "question");
  const tokens = remains();
  // Equal ids promise equal tokens, and these are pooled further as they age.
  return { id: `${keyframeId}/${new Set(tokens.scales).size}/${tokens.scales[0]}`, tokens };
}

/** The probability that the subject is in one of the views. */
export async function presenceIn(
  source: PictureSource,
  views: readonly SearchableView[],
  { subject, subjectCue }: Sought,
): Promise<number> {
  let presence = 0;
  for (const { view, points } of scoreViews(views, subjectCue).slice(0, MAX_CHECKED_VIEWS)) {
    if (points < LEAST_POINTS || presence >= SURE_PRESENCE) break;
    const yes = await yesLogit(source.models, await shownOf(source, view), subject);
    presence = Math.max(presence, sigmoid(ODDS.base + ODDS.perPoint * points + ODDS.perYesLogit * yes));
  }
  return presence;
}
