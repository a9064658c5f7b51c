/** Finds the place in a map that a question is about, and the views that show it. */

import { subjectLogit, yesLogit } from "../recall/check-subject.ts";
import { contentWordsOf } from "../recall/keywords.ts";
import type { Plan } from "../recall/understand.ts";
import { distanceM } from "./geometry.ts";
import type { Known } from "./known.ts";
import { type Places, placesOf } from "./places.ts";
import { MIN_MAP_PRESENCE, presenceIn } from "./presence.ts";
import type { ScoredView } from "./score-views.ts";
import { type Seeker, shownOf } from "./show-view.ts";
import { nameTest, type Sought } from "./sought.ts";
import type { Place } from "./spot.ts";

export interface Find {
  spot: Place;
  /** The spot's own view first, and then others of the same place, best first. */
  views: [ScoredView, ...ScoredView[]];
}

type Candidate = Place & { seen: ScoredView };

/** The model looks at this many views, and at one more if the thing may have moved. */
const LOOKS: number = 3;
/** What the model's log-odds add to a view's points: that it has the subject, and that it fits the question. */
const POINTS_PER = { subjectLogit: 0.5, fitLogit: 2.5 } as const;
/** Of places this nearly as good, the one seen last is where the thing is now. */
const SAME_THING_POINTS: number = 1;
/** A view that matches this much less than the best is of something else. */
const LIKELY_POINTS: number = 3;
/** A view of a thing's edge misplaces it. After a shorter move, its old place is likely to be in view. */
const ELSEWHERE_M: number = 2.5;
/** With less time left, the order of the search stands. */
const JUDGING_NEEDS_MS: number = 4000;
const MAX_PLACES_TRIED: number = 12;
const ASKS_WHAT_IS_THERE: RegExp =
  /^what(?:'s| is| are| was| were)?(?: \p{L}+)? (?:on|in|at|by|inside|under|underneath|below|above|over|behind|beside|between|near|next|against)\b/iu;

export async function find(
  source: Seeker,
  known: Known,
  { timeless, parsed }: Plan,
  sought: Sought,
): Promise<Find | undefined> {
  const places = await placesOf(source.memory, known, sought);
  const leastPoints = (places.ranked[0]?.points ?? 0) - LIKELY_POINTS;
  const likely = places.ranked.filter(({ points }) => points >= leastPoints);
  const isNow = parsed.sighting === "latest";
  const candidates = isNow
    ? await whereNow(source, places, likely, sought)
    : likely.slice(0, LOOKS).map((view) => candidateOf(places, view));

  const judged: (Candidate & { merit: number })[] = [];
  for (const candidate of candidates) {
    const hasTime = source.leftMs() >= JUDGING_NEEDS_MS;
    if (!hasTime && judged.length > 0) break;
    const said =
      hasTime && candidates.length > 1 ? await judge(source, candidate.seen, timeless, sought.subject) : 0;
    judged.push({ ...candidate, merit: candidate.points + said });
  }
  const [top] = judged.sort((a, b) => b.merit - a.merit);
  if (!top) return undefined;
  const moved = judged.filter(
    (other) => isNow && other.merit >= top.merit - SAME_THING_POINTS && isLaterElsewhere(other, top),
  );
  const { seen, merit: _, ...spot } = moved.sort((a, b) => b.timeMs - a.timeMs)[0] ?? top;
  return { spot, views: [seen, ...likely.filter((other) => other !== seen && places.shows(other, spot))] };
}

/** The places that may hold the thing now, or else the last that did. */
async function whereNow(
  source: Seeker,
  places: Places,
  likely: readonly ScoredView[],
  sought: Sought,
): Promise<Candidate[]> {
  const { kept, gone } = standing(places, likely);
  const [last] = gone.toSorted((a, b) => b.timeMs - a.timeMs);
  if (!last) return kept;
  // The views of a thing that has gone are no proof that the next best place has it.
  const others = places.ranked.filter((view) => !gone.some((place) => places.shows(view, place)));
  const isElsewhere =
    kept.length > 0 &&
    (await presenceIn(
      source,
      others.map(({ view }) => view),
      sought,
    )) >= MIN_MAP_PRESENCE;
  return isElsewhere ? kept : [last];
}

function candidateOf(places: Places, seen: ScoredView): Candidate {
  return { ...places.spotIn(seen), seen };
}

/** Two camera positions may well be views of one place, so it takes depth to tell. */
function isLaterElsewhere(other: Place, than: Place): boolean {
  return (
    other.radiusM !== null &&
    other.timeMs > than.timeMs &&
    distanceM(other.positionM, than.positionM) > ELSEWHERE_M
  );
}

/** The best views of places that have not been seen empty, and one of each place that has. */
function standing(places: Places, likely: readonly ScoredView[]): Record<"kept" | "gone", Candidate[]> {
  const firstMs = likely[0]?.view.timeMs ?? 0;
  // The detector's word is enough for an object that has turned up since, however poor its picture.
  const newcomers = places.ranked.filter(
    ({ view }) => (places.namings.get(view.keyframeId)?.object.firstSeenMs ?? firstMs) > firstMs,
  );
  const [kept, gone]: [Candidate[], Candidate[]] = [[], []];
  let tries = 0;
  for (const view of new Set([...likely, ...newcomers])) {
    const top = kept.length >= LOOKS ? kept[0] : undefined;
    const isOutdone = top && (view.points < top.points - SAME_THING_POINTS || places.shows(view, top));
    if (isOutdone || gone.some((place) => places.shows(view, place))) continue;
    const candidate = candidateOf(places, view);
    if (candidate.goneMs !== null) gone.push(candidate);
    else if (!top || isLaterElsewhere(candidate, top)) kept.push(candidate);
    if (kept.length > LOOKS || ++tries === MAX_PLACES_TRIED) break;
  }
  return { kept, gone };
}

/** In points. SigLIP is easily drawn to a view that has only some of a question's words. */
async function judge(
  source: Seeker,
  { view }: ScoredView,
  question: string,
  subject: string,
): Promise<number> {
  const picture = await shownOf(source, view);
  const fits = `Question: ${question}\nDoes the image show what the question is about?`;
  return (
    POINTS_PER.subjectLogit * (await subjectLogit(source.models, picture, subject)) +
    POINTS_PER.fitLogit * (await yesLogit(source.models, picture, fits))
  );
}

/** "What is on the desk?" is about whatever the answer names. Undefined for other questions. */
export async function findAnswer(
  { memory, models }: Seeker,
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
