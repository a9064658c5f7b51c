import { setImmediate } from "node:timers/promises";
import { quantiseVector, searchVectors } from "../../native/index.ts";
import type { Moment, Tables, VectorRow } from "./database.ts";

export interface VectorHit {
  key: Moment;
  eventUs: number;
  score: number;
}

/** Bounds the RAM of a search, and how long it keeps frames waiting. */
const BATCH_ROWS: number = 1024;

export function vectorRow(vector: Float32Array, eventUs: number, knownUs: number): VectorRow {
  const { values, scale } = quantiseVector(vector);
  return { eventUs, knownUs, scale, int8: new Uint8Array(values.buffer, values.byteOffset, values.length) };
}

/** An exact search, straight from the store, so it needs no index in RAM and sees what another process writes. */
export async function scanVectors(
  table: Tables["pictureVectors"],
  query: Float32Array,
  limit: number,
  isKnown: (moment: Moment) => boolean,
): Promise<{ hits: VectorHit[]; searched: number }> {
  const quantised = quantiseVector(query);
  const values = new Int8Array(BATCH_ROWS * query.length);
  let hits: VectorHit[] = [];
  let searched = 0;
  for (let start: Moment = [0, 0]; ; await setImmediate()) {
    const batch = [...table.getRange({ start, limit: BATCH_ROWS })];
    const rows = batch.filter(({ key, value }) => isKnown([key[0], value.knownUs]));
    for (const [row, { value }] of rows.entries()) values.set(value.int8, row * query.length);
    const scales = Float32Array.from(rows, ({ value }) => value.scale);
    const found = searchVectors(quantised, values.subarray(0, rows.length * query.length), scales, limit);
    for (const { row, score } of found) {
      const { key, value } = rows[row] as (typeof rows)[number];
      hits.push({ key, eventUs: value.eventUs, score });
    }
    hits = hits.sort((a, b) => b.score - a.score).slice(0, limit);
    searched += rows.length;
    const last = batch[BATCH_ROWS - 1];
    if (!last) return { hits, searched };
    start = [last.key[0], last.key[1] + 1];
  }
}
