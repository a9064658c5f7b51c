/**
 * Objects in 3D, and the snapshots that show them. It adapts 3D-Mem (Yang et al., 2025) and ConceptGraphs (Gu et
 * al., 2024), with boxes and depth in place of masks and no appearance vectors, and it retires what has gone.
 */
import { afterMiss } from "./absence.ts";
import {
  associate,
  type Expected,
  type Found,
  foundIn,
  ownPoints,
  pixelsOf,
  pointsBorneOut,
} from "./associate.ts";
import { withoutDuplicates } from "./duplicates.ts";
import { distanceM, toCamera, type UpAxis, type Vec3 } from "./geometry.ts";
import { LIFT_RANGE_M } from "./lift.ts";
import {
  confidenceOf,
  firstSighted,
  isConfirmed,
  labelOf,
  MAX_APART,
  type ObjectRow,
  type Sighting,
  united,
  withEarlierSighting,
} from "./object-row.ts";
import { ObjectShelves } from "./object-shelves.ts";
import type { Shelves } from "./shelf.ts";
import { type Snapshot, snapshotsOf } from "./snapshots.ts";
import { type DepthViewpoint, type Detection, hasDepth, type Viewpoint } from "./viewpoint.ts";

export type { Sighting, Snapshot };

export const MAX_OBJECTS: number = 2000;
/** Depth is along the axis, so a thing in a corner of the picture is further off than it reads. */
const REACH_M: number = LIFT_RANGE_M + 2;

export interface DetectedView {
  keyframeId: string;
  timeMs: number;
  viewpoint: Viewpoint;
  detections: readonly Detection[] | undefined;
}

export interface MappedObject {
  id: string;
  /** By a vote, weighted by confidence. */
  label: string;
  /** The detector's highest, among the sightings kept. */
  confidence: number;
  positionM: Vec3;
  radiusM: number;
  firstSeenMs: number;
  lastSeenMs: number;
  sightingCount: number;
  /** Worth showing on a map or in a list, unless it has gone. */
  isConfirmed: boolean;
  /** When its place was seen empty. */
  goneMs: number | null;
  /** Best first. The latest is among them, and so is its snapshot. */
  sightings: Sighting[];
}

function mayShow({ pose, lens }: DepthViewpoint, positionM: Vec3, radiusM: number): boolean {
  const [x, y, z] = toCamera(pose, positionM);
  const isWithin = (offsetM: number, focal: number, centre: number): boolean =>
    Math.abs(offsetM) - 2 * radiusM < ((z + 2 * radiusM) * Math.max(centre, 1 - centre)) / focal;
  return isWithin(x, lens.fx, lens.cx) && isWithin(y, lens.fy, lens.cy);
}

/** Things that one picture shows side by side are never fused. */
function keptApart(row: ObjectRow, seen: readonly ObjectRow[]): ObjectRow {
  const gapM = (other: ObjectRow): number => distanceM(other.positionM, row.positionM);
  const neighbours = seen
    .filter((other) => other !== row && gapM(other) < 2 * (row.radiusM + other.radiusM))
    .sort((a, b) => gapM(a) - gapM(b));
  const apartFrom = [...new Set([...neighbours.map(({ id }) => id), ...row.apartFrom])];
  return { ...row, apartFrom: apartFrom.slice(0, MAX_APART) };
}

export class ObjectMap {
  readonly #shelves: ObjectShelves;
  readonly #up: UpAxis;
  readonly #maxObjects: number;

  constructor(shelves: Shelves, up: UpAxis, maxObjects: number = MAX_OBJECTS) {
    this.#shelves = new ObjectShelves(shelves, up);
    this.#up = up;
    this.#maxObjects = maxObjects;
  }

  /** A view without depth adds nothing. One that comes out of order never overrules a later one. */
  add({ keyframeId, timeMs, viewpoint, detections }: DetectedView): void {
    if (!hasDepth(viewpoint)) return;
    const fromM = viewpoint.pose.positionM;
    const founds = foundIn(viewpoint, detections ?? []);
    const expected = this.#expectedIn(viewpoint);
    const isNewer = ({ goneMs, lastSeenMs }: ObjectRow): boolean => (goneMs ?? lastSeenMs) > timeMs;
    const matches = associate(viewpoint, founds, expected, (row) => !isNewer(row));

    const sighted = (found: Found, known: readonly ObjectRow[]): ObjectRow => {
      const { label, box, confidence, solid } = found;
      const { standsOut, radiusM } = solid;
      const sighting = {
        keyframeId,
        timeMs,
        box,
        confidence,
        fromM,
        standsOut,
        radiusM,
        company: founds.length,
      };
      if (known.length === 0) return firstSighted(this.#shelves.newId(), label, solid, sighting);
      const newer = known.find(isNewer);
      if (newer) return withEarlierSighting(newer, sighting);
      const [eldest, ...others] = known
        .toSorted((a, b) => Number(a.id) - Number(b.id))
        .map((row) => ({ ...row, pointsM: pointsBorneOut(viewpoint, found, row) })) as [
        ObjectRow,
        ...ObjectRow[],
      ];
      return [firstSighted(eldest.id, label, solid, sighting), ...others]
        .map((row) => ({ ...row, pointsM: ownPoints(row.pointsM, eldest, expected) }))
        .reduce(united, eldest);
    };
    const seen = [...matches].map(([found, known]) => sighted(found, known));
    const matched = new Set([...matches.values()].flat());
    const unplaced = (detections ?? []).filter(({ box }) => !founds.some((found) => found.box === box));
    const missed = expected
      .filter(({ row }) => !matched.has(row))
      .flatMap((each) => afterMiss({ viewpoint, detections, timeMs, unplaced }, each) ?? []);

    const before = expected.map(({ row }) => row);
    const rows = [...seen.map((row) => keptApart(row, seen)), ...missed];
    const after = [
      ...rows.filter(isNewer),
      ...withoutDuplicates(
        rows.filter((row) => !isNewer(row)),
        this.#up,
      ),
    ];
    this.#shelves.replace(
      before.filter((row) => !after.includes(row)),
      after.filter((row) => !before.includes(row)),
    );
    this.#shelves.keepAtMost(this.#maxObjects);
  }

  /** Oldest first, with the doubtful and the gone. */
  objects(): MappedObject[] {
    return this.#shelves.all().map((row) => ({
      id: row.id,
      label: labelOf(row),
      confidence: confidenceOf(row),
      positionM: row.positionM,
      radiusM: row.radiusM,
      firstSeenMs: row.firstSeenMs,
      lastSeenMs: row.lastSeenMs,
      sightingCount: row.sightingCount,
      isConfirmed: isConfirmed(row),
      goneMs: row.goneMs,
      sightings: row.sightings.map(({ keyframeId, timeMs, box, confidence }) => ({
        keyframeId,
        timeMs,
        box,
        confidence,
      })),
    }));
  }

  /** Each object that has not gone is in exactly one. They are worked out from the objects on each call. */
  snapshots(): Snapshot[] {
    const present = this.#shelves.all().filter(({ goneMs }) => goneMs === null);
    return snapshotsOf(present, this.#up);
  }

  #expectedIn(viewpoint: DepthViewpoint): Expected[] {
    return this.#shelves
      .near(viewpoint.pose.positionM, REACH_M, (positionM, radiusM) => mayShow(viewpoint, positionM, radiusM))
      .map((row) => ({ row, pixels: pixelsOf(viewpoint, row.pointsM) }))
      .filter(({ pixels }) => pixels.length > 0);
  }
}
