/** Decides "not seen" for a map. Its tiles give look-alikes many chances, so the model always checks. */
import type { PictureSource } from "../describe/pictures.ts";
import { sigmoid } from "../maths.ts";
import { yesLogit } from "../recall/check-subject.ts";
import { type SearchableView, scoreViews } from "./score-views.ts";
import { closeUpOf, shownOf } from "./show-view.ts";
import type { Sought } from "./sought.ts";

/** Logistic fits to the tuning questions, without and with a close-up; docs/spatial-memory.md has the method. */
const GLANCE_ODDS = { base: -1.49, perPoint: 0.155, perYes: 1.57 } as const;
const CLOSE_ODDS = { base: -0.34, perPoint: 0.09, perYes: 1.14, perCloseYes: 0.99 } as const;
/** Below this a thing is "not seen". */
export const MIN_MAP_PRESENCE: number = 0.6;
/** Above this and below the next, a close-up is not worth its time. */
export const SURE_PRESENCE: number = 0.9;
const SURE_ABSENCE: number = 0.25;

/** The probability that the subject is in one of the views. Only the likeliest is looked at. */
export async function presenceIn(
  source: PictureSource,
  views: readonly SearchableView[],
  { subject, subjectCue }: Sought,
  look: "at a glance" | "closely",
): Promise<number> {
  const [best] = scoreViews(views, subjectCue);
  if (!best) return 0;
  const { view, points } = best;
  const yes = await yesLogit(source.models, await shownOf(source, view), subject);
  const glanced = sigmoid(GLANCE_ODDS.base + GLANCE_ODDS.perPoint * points + GLANCE_ODDS.perYes * yes);
  if (look === "at a glance" || glanced >= SURE_PRESENCE || glanced <= SURE_ABSENCE) return glanced;
  const closeYes = await yesLogit(source.models, await closeUpOf(source, best), subject);
  const { base, perPoint, perYes, perCloseYes } = CLOSE_ODDS;
  return sigmoid(base + perPoint * points + perYes * yes + perCloseYes * closeYes);
}
