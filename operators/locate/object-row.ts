/** What is stored of one object, and how a sighting or a duplicate is folded into it. */
import { sum } from "../maths.ts";
import { areaOf } from "./boxes.ts";
import { middleOf, radiusOf, spreadOut } from "./cloud.ts";
import { distanceM, plus, times, type Vec3 } from "./geometry.ts";
import type { Solid } from "./lift.ts";
import type { Box } from "./viewpoint.ts";

export interface Sighting {
  keyframeId: string;
  timeMs: number;
  box: Box;
  confidence: number;
}

export interface SightingRow extends Sighting {
  /** Where the camera stood. */
  fromM: Vec3;
  standsOut: boolean;
  /** Of the part that it shows. */
  radiusM: number;
  /** How many objects the keyframe shows. */
  company: number;
}

export interface ObjectRow extends Solid {
  id: string;
  /** Heaviest first. Pairs, since a label is any text and so cannot be a key. */
  votes: [label: string, weight: number][];
  firstSeenMs: number;
  lastSeenMs: number;
  sightingCount: number;
  goneMs: number | null;
  /** Best first. */
  sightings: SightingRow[];
  /** Views in which it should have been detected and was not: before its last sighting, and since. */
  earlierMisses: number;
  misses: number;
  /** Neighbours that one picture showed to be other things. */
  apartFrom: string[];
}

const MAX_POINTS: number = 48;
const MAX_LABELS: number = 4;
export const MAX_APART: number = 8;
/** An object keeps its best few sightings and then its latest, which its neighbours keep too, so they can share a snapshot. */
export const MAX_SIGHTINGS: number = 10;
const BEST_SIGHTINGS: number = 3;
/** Old votes fade, so that the label follows when one thing is put in the place of another. */
const VOTE_KEPT: number = 0.9;
/** A detector is right far more often at 0.99 than at 0.7, so votes rise steeply with confidence. */
const VOTE_POWER: number = 3;
/** How much larger than its largest sighting an object may be. */
const SIZE_RATIO: number = 1.3;
const SIZE_SLACK_M: number = 0.1;
/** One sighting is enough at this confidence. */
const SURE_CONFIDENCE: number = 0.9;
/** Two of this mean confidence will do, from places this far apart: from one spot, a detector repeats its mistake. */
const FAIR_CONFIDENCE: number = 0.7;
const OTHER_PLACE_M: number = 0.5;

export function labelOf({ votes }: ObjectRow): string {
  return (votes[0] as [string, number])[0];
}

export function confidenceOf({ sightings }: ObjectRow): number {
  return Math.max(...sightings.map(({ confidence }) => confidence));
}

export function isConfirmed(row: ObjectRow): boolean {
  const agree = (a: SightingRow, b: SightingRow): boolean =>
    (a.confidence + b.confidence) / 2 >= FAIR_CONFIDENCE && distanceM(a.fromM, b.fromM) >= OTHER_PLACE_M;
  const { sightings } = row;
  return confidenceOf(row) >= SURE_CONFIDENCE || sightings.some((a) => sightings.some((b) => agree(a, b)));
}

function isWhole({ box: [left, top, right, bottom] }: Sighting): boolean {
  return Math.min(left, top, 1 - right, 1 - bottom) >= 0.01;
}

/** A sure, large and whole view is best. */
function qualityOf(sighting: Sighting): number {
  return sighting.confidence * areaOf(sighting.box) ** 0.1 * (isWhole(sighting) ? 1 : 0.8);
}

/** A thing that was seen whole cannot grow far beyond that size, or one chair would take in the whole row. */
function withinSize(pointsM: Vec3[], middleM: Vec3, sightings: readonly SightingRow[]): Vec3[] {
  if (!sightings.some(isWhole)) return pointsM;
  const reachM = SIZE_SLACK_M + SIZE_RATIO * Math.max(...sightings.map(({ radiusM }) => radiusM));
  const within = pointsM.filter((pointM) => distanceM(pointM, middleM) <= reachM);
  return within.length > 0 ? within : pointsM;
}

function keptSightings(all: readonly SightingRow[]): SightingRow[] {
  const byQuality = all
    .toSorted((a, b) => qualityOf(b) - qualityOf(a))
    .filter(
      (each, at, sorted) => sorted.findIndex(({ keyframeId }) => keyframeId === each.keyframeId) === at,
    );
  const wanted = new Set([
    ...byQuality.slice(0, BEST_SIGHTINGS),
    ...byQuality.toSorted((a, b) => b.timeMs - a.timeMs),
  ]);
  const kept = [...wanted].slice(0, MAX_SIGHTINGS);
  return byQuality.filter((each) => kept.includes(each));
}

function addedVotes(older: ObjectRow["votes"], newer: ObjectRow["votes"]): ObjectRow["votes"] {
  const weights = new Map(older.map(([label, weight]) => [label, weight * VOTE_KEPT]));
  for (const [label, weight] of newer) weights.set(label, (weights.get(label) ?? 0) + weight);
  return [...weights].sort((a, b) => b[1] - a[1]).slice(0, MAX_LABELS);
}

/** The share of its votes that a label has. */
export function shareOf({ votes }: ObjectRow, label: string): number {
  return (votes.find(([each]) => each === label)?.[1] ?? 0) / sum(votes.map(([, weight]) => weight));
}

export function firstSighted(id: string, label: string, solid: Solid, sighting: SightingRow): ObjectRow {
  const { positionM, radiusM, pointsM } = solid;
  return {
    id,
    votes: [[label, sighting.confidence ** VOTE_POWER]],
    positionM,
    radiusM,
    pointsM,
    firstSeenMs: sighting.timeMs,
    lastSeenMs: sighting.timeMs,
    sightingCount: 1,
    goneMs: null,
    sightings: [sighting],
    earlierMisses: 0,
    misses: 0,
    apartFrom: [],
  };
}

/** A sighting from before its last, or before it went, adds to its history and leaves its place and name alone. */
export function withEarlierSighting(row: ObjectRow, sighting: SightingRow): ObjectRow {
  return {
    ...row,
    firstSeenMs: Math.min(row.firstSeenMs, sighting.timeMs),
    lastSeenMs: Math.max(row.lastSeenMs, sighting.timeMs),
    sightingCount: row.sightingCount + 1,
    sightings: keptSightings([...row.sightings, sighting]),
  };
}

/** Two records of one thing that is there now. It keeps the first one's id. */
export function united(row: ObjectRow, other: ObjectRow): ObjectRow {
  const sightings = keptSightings([...row.sightings, ...other.sightings]);
  const pointsM = spreadOut(
    withinSize([...other.pointsM, ...row.pointsM], row.positionM, sightings),
    MAX_POINTS,
  );
  const middleM = middleOf(pointsM);
  // Half of the way, so that one bad box does not carry it off.
  const positionM = times(plus(row.positionM, middleM), 0.5);
  return {
    id: row.id,
    votes: addedVotes(row.votes, other.votes),
    positionM,
    radiusM: (row.radiusM + radiusOf(pointsM, middleM)) / 2,
    pointsM,
    firstSeenMs: Math.min(row.firstSeenMs, other.firstSeenMs),
    lastSeenMs: Math.max(row.lastSeenMs, other.lastSeenMs),
    sightingCount: row.sightingCount + other.sightingCount,
    goneMs: null,
    sightings,
    earlierMisses: row.earlierMisses + row.misses,
    misses: 0,
    apartFrom: [...new Set([...other.apartFrom, ...row.apartFrom])].slice(0, MAX_APART),
  };
}
