/** Finds the place in a map that a question is about, and the views that show it. */
import { distanceM, turnDeg } from "./geometry.ts";
import { type Solid, stateOf } from "./lift.ts";
import type { MappedObject } from "./objects.ts";
import { isInside, pinpoint, sightOf, type Voter } from "./pinpoint.ts";
import { REGIONS } from "./regions.ts";
import { bestFirst, type ScoredView, type SearchableView, scored, scoreViews } from "./score-views.ts";
import type { Sought } from "./sought.ts";
import type { MapReader } from "./spatial-memory.ts";
import type { Spot } from "./spot.ts";
import { type Box, hasDepth, type Viewpoint } from "./viewpoint.ts";

export interface Known {
  views: readonly SearchableView[];
  objects: readonly MappedObject[];
}

export interface Find {
  spot: Omit<Spot, "presence">;
  /** The spot's own view first, and then others of the same place, best first. */
  views: ScoredView[];
}

/** An object that goes by the subject's name, in one view. */
interface Naming {
  object: MappedObject;
  box: Box;
}

/** What the detector's word adds to the regions that hold its box. */
const NAMED_POINTS: number = 2;
/** Of places this nearly as good, the one seen last is where the thing is now. */
const SAME_THING_POINTS: number = 1;
/** A thing that has gone from its place may be at another that matches this much less. */
const MOVED_POINTS: number = 3;
/** From the same pose, a region that matches this much less has lost the thing. */
const SAME_POSE = { withinM: 0.3, withinDeg: 10, lostPoints: 4 } as const;
const SAME_PLACE_M: number = 0.75;
const MAX_PLACES_TRIED: number = 6;
const MAX_VOTERS: number = 48;

/** With `wantsLatest`, the question is where a thing is now. */
export async function find(
  reader: Pick<MapReader, "viewpoint">,
  known: Known,
  sought: Sought,
  wantsLatest: boolean,
): Promise<Find | undefined> {
  const namings = await namingsOf(known.objects, sought);
  const ranked = bestFirst(
    scoreViews(known.views, sought.cue).map((each) => favoured(each, namings.get(each.view.keyframeId))),
  );
  const places = new Places(reader, ranked, namings);
  const [best] = ranked;
  if (!best) return undefined;
  const isNewcomer = ({ view }: ScoredView): boolean =>
    (namings.get(view.keyframeId)?.object.firstSeenMs ?? best.view.timeMs) > best.view.timeMs;
  const likely = ranked.filter(({ points }) => points >= best.points - MOVED_POINTS);
  const spots: (Find["spot"] & { view: ScoredView })[] = [];
  for (const view of new Set([...likely, ...ranked.filter(isNewcomer)])) {
    if (spots.some((spot) => places.shows(view, spot))) continue;
    if (spots.push({ view, ...places.spotIn(view) }) === (wantsLatest ? MAX_PLACES_TRIED : 1)) break;
  }
  const standing = spots.filter(({ goneMs }) => goneMs === null);
  const [top] = standing.length > 0 ? standing : spots;
  if (!top) return undefined;
  const later = standing
    .filter((other) => other.view.points >= top.view.points - SAME_THING_POINTS)
    .filter((other) => other.timeMs > top.timeMs && distanceM(other.positionM, top.positionM) > SAME_PLACE_M);
  const { view, ...spot } = later.sort((a, b) => b.timeMs - a.timeMs)[0] ?? top;
  return { spot, views: [view, ...likely.filter((other) => other !== view && places.shows(other, spot))] };
}

async function namingsOf(objects: readonly MappedObject[], sought: Sought): Promise<Map<string, Naming>> {
  const namings = new Map<string, Naming>();
  // A view of two such objects stands for the surer.
  for (const object of objects.toSorted((a, b) => a.confidence - b.confidence)) {
    if (!object.isConfirmed || !(await sought.isNamed(object.label))) continue;
    for (const { keyframeId, box } of object.sightings) namings.set(keyframeId, { object, box });
  }
  return namings;
}

function holds(region: number, [left, top, right, bottom]: Box): boolean {
  return isInside(REGIONS[region] as Box, { u: (left + right) / 2, v: (top + bottom) / 2 });
}

function favoured(each: ScoredView, naming: Naming | undefined): ScoredView {
  if (!naming) return each;
  const withWord = (points: number, region: number): number => points + (holds(region, naming.box) ? NAMED_POINTS : 0);
  return scored(each.view, each.regionPoints.map(withWord));
}

/** Turns views into places, reading each viewpoint once. */
class Places {
  private readonly viewpoints: Map<ScoredView, Viewpoint> = new Map();

  constructor(
    private readonly reader: Pick<MapReader, "viewpoint">,
    private readonly ranked: readonly ScoredView[],
    private readonly namings: ReadonlyMap<string, Naming>,
  ) {}

  spotIn(each: ScoredView): Find["spot"] {
    const { keyframeId, timeMs } = each.view;
    const viewpoint = this.viewpointOf(each);
    const seen = { frame: viewpoint.frame, keyframeId, timeMs, seenFrom: viewpoint.pose };
    const naming = this.namings.get(keyframeId);
    if (naming && holds(each.region, naming.box)) {
      const { positionM, radiusM, goneMs, lastSeenMs } = naming.object;
      return { ...seen, positionM, radiusM, goneMs, box: naming.box, timeMs: lastSeenMs };
    }
    const [own] = this.votersOf([each]);
    const solid = own && pinpoint(own, this.votersOf(this.ranked.slice(0, MAX_VOTERS).filter((other) => other !== each)));
    const goneMs = this.goneMs(each, solid);
    if (solid) return { ...seen, positionM: solid.positionM, radiusM: solid.radiusM, box: solid.box, goneMs };
    return { ...seen, positionM: viewpoint.pose.positionM, radiusM: null, box: REGIONS[each.region] as Box, goneMs };
  }

  shows(each: ScoredView, { positionM, radiusM, goneMs }: Find["spot"]): boolean {
    const viewpoint = this.viewpointOf(each);
    if (each.view.timeMs >= (goneMs ?? Number.POSITIVE_INFINITY)) return false;
    return radiusM !== null && hasDepth(viewpoint)
      ? sightOf(viewpoint, positionM) !== undefined
      : distanceM(viewpoint.pose.positionM, positionM) <= SAME_PLACE_M;
  }

  /** The first time since which every later view of the place has shown it empty. */
  private goneMs(each: ScoredView, solid: Solid | undefined): number | null {
    const { pose } = this.viewpointOf(each);
    const later = this.ranked.filter(({ view }) => view.timeMs > each.view.timeMs);
    let goneMs: number | null = null;
    for (const other of later.sort((a, b) => a.view.timeMs - b.view.timeMs)) {
      const viewpoint = this.viewpointOf(other);
      const byDepth = solid && hasDepth(viewpoint) ? stateOf(viewpoint, solid.pointsM) : "unseen";
      const isSamePose =
        distanceM(viewpoint.pose.positionM, pose.positionM) <= SAME_POSE.withinM &&
        turnDeg(viewpoint.pose, pose) <= SAME_POSE.withinDeg;
      const isLost = other.points < each.points - SAME_POSE.lostPoints;
      if (isLost && (byDepth === "empty" || (isSamePose && other.regionPoints.length > each.region)))
        goneMs ??= other.view.timeMs;
      else if (!isLost && (byDepth === "there" || isSamePose)) goneMs = null;
    }
    return goneMs;
  }

  private votersOf(views: readonly ScoredView[]): Voter[] {
    return views.flatMap((each) => {
      const viewpoint = this.viewpointOf(each);
      return hasDepth(viewpoint) ? { viewpoint, regionPoints: each.regionPoints } : [];
    });
  }

  private viewpointOf(each: ScoredView): Viewpoint {
    const viewpoint = this.viewpoints.get(each) ?? this.reader.viewpoint(each.view.keyframeId);
    if (!viewpoint) throw new Error(`keyframe ${each.view.keyframeId} has no pose`);
    this.viewpoints.set(each, viewpoint);
    return viewpoint;
  }
}
