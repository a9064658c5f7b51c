/** A few keyframes that between them show every object: the co-visibility clustering of 3D-Mem (Yang et al., 2025). */
import { indexOfMax, mean } from "../maths.ts";
import { type FloorPoint, onFloor, type UpAxis } from "./geometry.ts";
import type { ObjectRow } from "./object-row.ts";

export interface Snapshot {
  keyframeId: string;
  timeMs: number;
  objectIds: string[];
}

const SPLIT_ROUNDS: number = 8;

/** 2-means, started from two far points so that it needs no seed. Neither half is empty. */
function halves(group: readonly ObjectRow[], up: UpAxis): ObjectRow[][] {
  const points = group.map(({ positionM }) => onFloor(positionM, up));
  const gap = (a: FloorPoint, b: FloorPoint): number => (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2;
  const farthestFrom = (from: FloorPoint): FloorPoint =>
    points[indexOfMax(points.map((point) => gap(point, from)))] as FloorPoint;
  let first = farthestFrom(points[0] as FloorPoint);
  let second = farthestFrom(first);
  let isFirst: boolean[] = [];
  const centreOf = (side: boolean): FloorPoint => {
    const members = points.filter((_, at) => isFirst[at] === side);
    return [mean(members.map((point) => point[0])), mean(members.map((point) => point[1]))];
  };
  for (let round = 0; round < SPLIT_ROUNDS; round++) {
    isFirst = points.map((point) => gap(point, first) < gap(point, second));
    // They are all above one spot.
    if (!isFirst.includes(true)) return [group.slice(0, group.length >> 1), group.slice(group.length >> 1)];
    [first, second] = [centreOf(true), centreOf(false)];
  }
  return [group.filter((_, at) => isFirst[at]), group.filter((_, at) => !isFirst[at])];
}

/** Each object is in exactly one snapshot, which is among its sightings. In order of time. */
export function snapshotsOf(objects: readonly ObjectRow[], up: UpAxis): Snapshot[] {
  const chosen = new Map<string, Snapshot>();
  const pending: (readonly ObjectRow[])[] = objects.length > 0 ? [objects] : [];
  for (let group = pending.pop(); group; group = pending.pop()) {
    const members = group;
    const confidencesIn = (keyframeId: string): number[] =>
      members.flatMap(({ sightings }) =>
        sightings.filter((each) => each.keyframeId === keyframeId).map(({ confidence }) => confidence),
      );
    const [best] = (members[0] as ObjectRow).sightings
      .filter(({ keyframeId }) =>
        members.every(({ sightings }) => sightings.some((each) => each.keyframeId === keyframeId)),
      )
      .sort(
        (a, b) =>
          Number(chosen.has(b.keyframeId)) - Number(chosen.has(a.keyframeId)) ||
          b.company - a.company ||
          mean(confidencesIn(b.keyframeId)) - mean(confidencesIn(a.keyframeId)),
      );
    if (best) {
      const { keyframeId, timeMs } = best;
      const objectIds = [...(chosen.get(keyframeId)?.objectIds ?? []), ...members.map(({ id }) => id)];
      chosen.set(keyframeId, { keyframeId, timeMs, objectIds });
    } else {
      pending.push(...halves(members, up));
      pending.sort((a, b) => a.length - b.length);
    }
  }
  dropRedundant(chosen, objects);
  return [...chosen.values()].sort((a, b) => a.timeMs - b.timeMs);
}

/** Splitting by place leaves snapshots whose objects all show in others. They are shared out, smallest first. */
function dropRedundant(chosen: Map<string, Snapshot>, objects: readonly ObjectRow[]): void {
  const sightingsOf = new Map(objects.map(({ id, sightings }) => [id, sightings]));
  for (const snapshot of [...chosen.values()].sort((a, b) => a.objectIds.length - b.objectIds.length)) {
    const homes = snapshot.objectIds.map((id) =>
      sightingsOf
        .get(id)
        ?.find(({ keyframeId }) => keyframeId !== snapshot.keyframeId && chosen.has(keyframeId)),
    );
    if (!homes.every((home) => home !== undefined)) continue;
    chosen.delete(snapshot.keyframeId);
    for (const [at, { keyframeId }] of homes.entries())
      chosen.get(keyframeId)?.objectIds.push(snapshot.objectIds[at] as string);
  }
}
