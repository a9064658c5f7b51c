import { setImmediate } from "node:timers/promises";
import { quantiseVector, searchVectors } from "../../native/index.ts";
import type { Moment, Tables } from "./database.ts";

export interface VectorHit {
  key: Moment;
  eventUs: number;
  score: number;
}

/** Bounds the RAM of a search, and how long it keeps frames waiting. */
const BATCH_ROWS: number = 1024;

/** An exact search, straight from the store, so it needs no index in RAM and sees what another process writes. */
export async function scanVectors(
  table: Tables["pictureVectors"],
  query: Float32Array,
  limit: number,
  isWanted: (moment: Moment) => boolean,
): Promise<VectorHit[]> {
  const quantised = quantiseVector(query);
  let hits: VectorHit[] = [];
  for (let start: Moment = [0, 0]; ; await setImmediate()) {
    const batch = [...table.getRange({ start, limit: BATCH_ROWS })];
    const rows = batch.filter(({ key }) => isWanted(key));
    const owners = rows.flatMap((row) => row.value.scales.map(() => row));
    const { buffer, byteOffset, length } = Buffer.concat(rows.map(({ value }) => value.int8));
    const scales = Float32Array.from(rows.flatMap(({ value }) => value.scales));
    const scored = new Set<unknown>();
    for (const { row, score } of searchVectors(
      quantised,
      new Int8Array(buffer, byteOffset, length),
      scales,
      owners.length,
    )) {
      const owner = owners[row] as (typeof owners)[number];
      if (!scored.has(owner)) hits.push({ key: owner.key, eventUs: owner.value.eventUs, score });
      if (scored.add(owner).size === limit) break;
    }
    hits = hits.sort((a, b) => b.score - a.score).slice(0, limit);
    const last = batch[BATCH_ROWS - 1];
    if (!last) return hits;
    start = [last.key[0], last.key[1] + 1];
  }
}
