/** Finds the place in a map that a question is about, and the views that show it. */
import type { SearchEncoders } from "../models.ts";
import { contentWordsOf } from "../recall/keywords.ts";
import type { Plan } from "../recall/understand.ts";
import { distanceM } from "./geometry.ts";
import type { Known } from "./known.ts";
import { placesOf } from "./places.ts";
import type { ScoredView } from "./score-views.ts";
import { nameTest, type Sought } from "./sought.ts";
import type { MapReader } from "./spatial-memory.ts";
import type { Place } from "./spot.ts";

export interface Find {
  spot: Place;
  /** The spot's own view first, and then others of the same place, best first. */
  views: [ScoredView, ...ScoredView[]];
}

/** Of places this nearly as good, the one seen last is where the thing is now. */
const SAME_THING_POINTS: number = 1;
/** A thing that has gone from its place may be at another that matches this much less. */
const MOVED_POINTS: number = 3;
/** A view of a thing's edge can misplace it by nearly this much. */
const ELSEWHERE_M: number = 1.5;
const MAX_PLACES_TRIED: number = 6;
const ASKS_WHAT_IS_THERE: RegExp =
  /^what(?:'s| is| are| was| were)?(?: \p{L}+)? (?:on|in|at|by|inside|under|underneath|below|above|over|behind|beside|between|near|next|against)\b/iu;

/** With `wantsLatest`, the question is where a thing is now. */
export async function find(
  reader: Pick<MapReader, "viewpoint">,
  known: Known,
  sought: Sought,
  wantsLatest: boolean,
): Promise<Find | undefined> {
  const places = await placesOf(reader, known, sought);
  const { ranked, namings } = places;
  const [best] = ranked;
  if (!best) return undefined;
  const isNewcomer = ({ view }: ScoredView): boolean =>
    (namings.get(view.keyframeId)?.object.firstSeenMs ?? best.view.timeMs) > best.view.timeMs;
  const likely = ranked.filter(({ points }) => points >= best.points - MOVED_POINTS);
  const spots: (Place & { view: ScoredView })[] = [];
  for (const view of new Set([...likely, ...ranked.filter(isNewcomer)])) {
    if (spots.some((spot) => places.shows(view, spot))) continue;
    if (spots.push({ view, ...places.spotIn(view) }) === (wantsLatest ? MAX_PLACES_TRIED : 1)) break;
  }
  const standing = spots.filter(({ goneMs }) => goneMs === null);
  const [top] = standing.length > 0 ? standing : spots;
  if (!top) return undefined;
  const later = standing
    // Two camera positions may well be views of one place.
    .filter((other) => other.radiusM !== null && other.view.points >= top.view.points - SAME_THING_POINTS)
    .filter((other) => other.timeMs > top.timeMs && distanceM(other.positionM, top.positionM) > ELSEWHERE_M);
  const { view, ...spot } = later.sort((a, b) => b.timeMs - a.timeMs)[0] ?? top;
  return { spot, views: [view, ...likely.filter((other) => other !== view && places.shows(other, spot))] };
}

/** "What is on the desk?" is about whatever the answer names. Undefined for other questions. */
export async function findAnswer(
  { memory, models }: { memory: Pick<MapReader, "viewpoint">; models: SearchEncoders },
  known: Known,
  { timeless, parsed }: Plan,
  answer: string,
  keyframeId: string,
): Promise<Place | undefined> {
  if (!ASKS_WHAT_IS_THERE.test(timeless)) return undefined;
  const thing = contentWordsOf(answer).join(" ");
  const cue = await models.embedPhrase(`${parsed.topic} ${thing}`);
  const places = await placesOf(memory, known, { cue, isNamed: await nameTest(models, thing) });
  const own = places.ranked.find(({ view }) => view.keyframeId === keyframeId);
  return own && places.spotIn(own);
}
