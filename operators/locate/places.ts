/** Ranks a map's views for one phrase, and turns each into a place that may since have been seen empty. */
import { indexOfMax, mean } from "../maths.ts";
import { holds } from "./boxes.ts";
import { distanceM, turnDeg } from "./geometry.ts";
import type { Known } from "./known.ts";
import { type Solid, stateOf } from "./lift.ts";
import type { MappedObject } from "./objects.ts";
import { pinpoint, sightOf, type Voter } from "./pinpoint.ts";
import { REGIONS } from "./regions.ts";
import { bestFirst, type ScoredView, scored, scoreViews } from "./score-views.ts";
import type { Sought } from "./sought.ts";
import type { MapReader } from "./spatial-memory.ts";
import type { Place } from "./spot.ts";
import { type Box, hasDepth, type Viewpoint } from "./viewpoint.ts";

/** An object that goes by the subject's name, in one view. */
interface Naming {
  object: MappedObject;
  box: Box;
}

/** What the detector's word adds to the regions that hold its box. */
const NAMED_POINTS: number = 2;
/** From the same pose, a region that matches this much less has lost the thing. */
const SAME_POSE = { withinM: 0.3, withinDeg: 10, lostPoints: 4 } as const;
const SAME_PLACE_M: number = 0.75;
/** Each costs a depth image. */
const MAX_LATER_VIEWS: number = 1024;
const MAX_VOTERS: number = 48;

export async function placesOf(
  reader: Pick<MapReader, "viewpoint">,
  { views, objects }: Known,
  sought: Pick<Sought, "cue" | "isNamed">,
): Promise<Places> {
  const named = await namingsOf(objects, sought);
  const namings = new Map<string, Naming>();
  const ranked = scoreViews(views, sought.cue).map((each) => {
    const { keyframeId } = each.view;
    const naming = bestNaming(each, named.get(keyframeId) ?? []);
    if (naming) namings.set(keyframeId, naming);
    return favoured(each, naming);
  });
  return new Places(reader, bestFirst(ranked), namings);
}

async function namingsOf(
  objects: readonly MappedObject[],
  sought: Pick<Sought, "isNamed">,
): Promise<Map<string, Naming[]>> {
  const namings = new Map<string, Naming[]>();
  for (const object of objects) {
    if (!object.isConfirmed || !(await sought.isNamed(object.label))) continue;
    for (const { keyframeId, box } of object.sightings)
      namings.set(keyframeId, [...(namings.get(keyframeId) ?? []), { object, box }]);
  }
  return namings;
}

/** Of two chairs in a view, the one whose tiles look most like "the red chair". Of equals, the surer. */
function bestNaming({ regionPoints }: ScoredView, namings: readonly Naming[]): Naming | undefined {
  const worthOf = ({ object, box }: Naming): number =>
    mean(regionPoints.filter((_, region) => hasMiddleOf(region, box))) +
    object.confidence -
    (object.goneMs === null ? 0 : NAMED_POINTS);
  return namings[indexOfMax(namings.map(worthOf))];
}

function hasMiddleOf(region: number, [left, top, right, bottom]: Box): boolean {
  return holds(REGIONS[region] as Box, { u: (left + right) / 2, v: (top + bottom) / 2 });
}

function favoured(each: ScoredView, naming: Naming | undefined): ScoredView {
  if (!naming) return each;
  const withWord = (points: number, region: number): number =>
    points + (hasMiddleOf(region, naming.box) ? NAMED_POINTS : 0);
  return scored(each.view, each.regionPoints.map(withWord));
}

/** Turns views into places, reading each viewpoint once. */
export class Places {
  private readonly viewpoints: Map<ScoredView, Viewpoint> = new Map();

  constructor(
    private readonly reader: Pick<MapReader, "viewpoint">,
    readonly ranked: readonly ScoredView[],
    readonly namings: ReadonlyMap<string, Naming>,
  ) {}

  spotIn(each: ScoredView): Place {
    const { keyframeId, timeMs } = each.view;
    const viewpoint = this.viewpointOf(each);
    const seen = {
      frame: viewpoint.frame,
      keyframeId,
      timeMs,
      seenFrom: viewpoint.pose,
      points: each.points,
    };
    const naming = this.namings.get(keyframeId);
    if (naming && hasMiddleOf(each.region, naming.box)) {
      const { positionM, radiusM, goneMs, lastSeenMs } = naming.object;
      return { ...seen, positionM, radiusM, goneMs, box: naming.box, timeMs: lastSeenMs };
    }
    const [own] = this.votersOf([each]);
    const solid =
      own && pinpoint(own, this.votersOf(this.ranked.slice(0, MAX_VOTERS).filter((other) => other !== each)));
    const goneMs = this.goneMs(each, solid);
    if (solid) return { ...seen, positionM: solid.positionM, radiusM: solid.radiusM, box: solid.box, goneMs };
    return {
      ...seen,
      positionM: viewpoint.pose.positionM,
      radiusM: null,
      box: REGIONS[each.region] as Box,
      goneMs,
    };
  }

  shows(each: ScoredView, { positionM, radiusM, goneMs }: Place): boolean {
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
    for (const other of later.sort((a, b) => a.view.timeMs - b.view.timeMs).slice(-MAX_LATER_VIEWS)) {
      const viewpoint = this.viewpointOf(other);
      const byDepth = solid && hasDepth(viewpoint) ? stateOf(viewpoint, solid.pointsM) : undefined;
      if (byDepth === "unseen") continue;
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
