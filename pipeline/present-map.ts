/** A map in the shapes that the protocol promises. */
import type { NextLook } from "../operators/locate/explore.ts";
import { isOnStorey } from "../operators/locate/floor-plan.ts";
import { type Frontier, frontiersOf } from "../operators/locate/frontiers.ts";
import { distanceM } from "../operators/locate/geometry.ts";
import { type MappedObject, ObjectMap } from "../operators/locate/objects.ts";
import { Occupancy } from "../operators/locate/occupancy.ts";
import type { Shelves } from "../operators/locate/shelf.ts";
import type { MapInfo, MapReader } from "../operators/locate/spatial-memory.ts";
import type { Outcome } from "../operators/recall/answer-questions.ts";
import { notSeen } from "../operators/recall/verdict.ts";
import { InputError } from "./errors.ts";
import { drawMap } from "./map-picture.ts";
import { answerOf, isoTime, rounded, thousandths } from "./present.ts";
import { quoted } from "./protocol/fields.ts";
import type { ExploreReply, FrontierReply, MapReply, NearbyReply, PlacedObject } from "./protocol/replies.ts";
import type { MapRequest, NearbyRequest } from "./protocol/spatial-requests.ts";

const MAX_MAP_OBJECTS: number = 500;

/** Throws an `InputError` that says why there is no such map. */
export function checkMap(memory: MapReader, frame: string | undefined, at?: string): MapInfo {
  const map = memory.mapInfo(at ? Date.parse(at) : Number.POSITIVE_INFINITY, frame);
  if (map) return map;
  const latest = memory.mapInfo(Number.POSITIVE_INFINITY);
  if (!latest)
    throw new InputError(
      "there is no map yet: no keyframe with a pose has been mapped. Ingest a posed folder, or send poses",
    );
  if (frame !== undefined && !memory.mapInfo(Number.POSITIVE_INFINITY, frame))
    throw new InputError(
      `frame: there is no map of ${quoted(frame)}; the latest is of ${quoted(latest.frame)}`,
    );
  throw new InputError("at: nothing had been mapped by then");
}

async function openMap(
  memory: MapReader,
  { frame, at }: Pick<MapRequest, "frame" | "at">,
): Promise<{ map: MapInfo; shelves: Shelves; objects: MappedObject[] }> {
  const map = checkMap(memory, frame, at);
  const shelves = await memory.shelvesAt(map, at ? Date.parse(at) : Number.POSITIVE_INFINITY, [
    "objects",
    "occupancy",
  ]);
  const objects = new ObjectMap(shelves, map.up).objects();
  return {
    map,
    shelves,
    objects: objects.filter(({ isConfirmed, goneMs }) => isConfirmed && goneMs === null),
  };
}

function placedOf({
  id,
  label,
  confidence,
  positionM,
  radiusM,
  firstSeenMs,
  lastSeenMs,
  sightings,
}: MappedObject): PlacedObject {
  const { keyframeId, box } = sightings[0] as MappedObject["sightings"][number];
  return {
    id,
    label,
    confidence: thousandths(confidence),
    positionM: rounded(positionM),
    radiusM: thousandths(radiusM),
    firstSeen: isoTime(firstSeenMs),
    lastSeen: isoTime(lastSeenMs),
    snapshot: { keyframe: keyframeId, box: rounded(box) },
  };
}

function frontierOf({ positionM, towardM }: Frontier): FrontierReply {
  return { positionM: rounded(positionM), towardM: rounded(towardM) };
}

export async function nearbyOf(memory: MapReader, request: NearbyRequest): Promise<NearbyReply> {
  const { map, shelves, objects } = await openMap(memory, request);
  const fromM = request.positionM ?? new Occupancy(shelves, map.up).plan().pathM.at(-1) ?? [0, 0, 0];
  const near = objects
    .map((object) => ({ ...placedOf(object), distanceM: thousandths(distanceM(object.positionM, fromM)) }))
    .filter((object) => object.distanceM <= request.radiusM)
    .sort((a, b) => a.distanceM - b.distanceM);
  return {
    frame: map.frame,
    positionM: rounded(fromM),
    objects: near.slice(0, request.limit),
    more: near.length > request.limit,
  };
}

export async function mapOf(memory: MapReader, request: MapRequest): Promise<MapReply> {
  const { map, shelves, objects } = await openMap(memory, request);
  const plan = new Occupancy(shelves, map.up).plan();
  const frontiers = frontiersOf(plan);
  const shown = objects
    .filter(({ positionM }) => isOnStorey(plan, positionM))
    .sort((a, b) => b.sightingCount - a.sightingCount)
    .slice(0, MAX_MAP_OBJECTS);
  const { png, ...picture } = await drawMap(plan, { objects: shown, frontiers }, request);
  return {
    frame: map.frame,
    up: map.up,
    hasDepth: plan.hasDepth,
    ...picture,
    objects: shown.map(placedOf),
    frontiers: frontiers.map(frontierOf),
    mimeType: "image/png",
    base64: Buffer.from(png).toString("base64"),
  };
}

/** While there is somewhere left to look, a doubtful answer is held back. */
export function exploreReplyOf(outcome: Outcome, next: NextLook | undefined): ExploreReply {
  if (!next) return { ...answerOf(outcome), next: null };
  const verdict = { ...notSeen(0), answer: "Not seen yet." };
  return {
    ...answerOf({ ...outcome, verdict }),
    next: { frame: next.frame, ...frontierOf(next), travelM: thousandths(next.travelM) },
  };
}
