/**
 * The layout of the text index. Passages are numbered as they come and packed in blocks, so that a search
 * decodes one row for each block and not for each passage. Numbers in a block are little-endian.
 */
import { quantiseVector } from "../../native/index.ts";
import { scaledRows } from "../../operators/maths.ts";
import { bytesOf, floatsOf } from "./bytes.ts";
import { type Moment, NO_LIMIT, type Tables } from "./database.ts";

/** Each new passage rewrites its block, so blocks are small. */
export const BLOCK_PASSAGES: number = 64;
/** A row of `terms` holds a uint16 for each use of its term: the passage's place among this many. */
const TERM_BLOCK_PASSAGES: number = 4096;

/** A row of `passages` holds these float64s for each passage. `head` is the number of its event's first passage. */
export const COLUMN = { recording: 0, eventUs: 1, head: 2, firstKnownUs: 3, knownUs: 4, isTold: 5 } as const;
export const COLUMN_COUNT: number = Object.keys(COLUMN).length;

export interface PassageFacts {
  event: Moment;
  /** Undefined for an event's first passage. */
  head: number | undefined;
  /** The ends of its earliest and latest lines. */
  firstKnownUs: number;
  knownUs: number;
  isTold: boolean;
}

function joined(old: Uint8Array | undefined, more: ArrayBufferView): Uint8Array {
  return Buffer.concat([old ?? new Uint8Array(), bytesOf(more)]);
}

/** Runs inside a commit, and gives the passage's number. */
export function appendPassage(
  { passages, passageVectors, terms }: Tables,
  { event, head, firstKnownUs, knownUs, isTold }: PassageFacts,
  used: readonly string[],
  vector: Float32Array,
): number {
  const [last] = passages.getRange({ reverse: true, limit: 1 });
  const number = last ? last.key * BLOCK_PASSAGES + last.value.length / (8 * COLUMN_COUNT) : 0;
  const block = Math.floor(number / BLOCK_PASSAGES);
  const columns = Float64Array.of(...event, head ?? number, firstKnownUs, knownUs, Number(isTold));
  passages.putSync(block, joined(passages.get(block), columns));

  const { values, scale } = quantiseVector(vector);
  const old = passageVectors.get(block);
  passageVectors.putSync(block, {
    int8: joined(old?.int8, values),
    float32Scales: joined(old?.float32Scales, Float32Array.of(scale)),
  });

  const counts = new Map<string, number>();
  for (const term of used) counts.set(term, (counts.get(term) ?? 0) + 1);
  for (const [term, count] of counts) {
    const key: [string, number] = [term, Math.floor(number / TERM_BLOCK_PASSAGES)];
    terms.putSync(key, joined(terms.get(key), new Uint16Array(count).fill(number % TERM_BLOCK_PASSAGES)));
  }
  return number;
}

export function passageColumns({ passages }: Tables): Float64Array {
  const blocks = Array.from(passages.getRange(), ({ value }) => value);
  return new Float64Array(new Uint8Array(Buffer.concat(blocks)).buffer);
}

export function passageVector({ passageVectors }: Tables, number: number): Float32Array {
  const row = passageVectors.get(Math.floor(number / BLOCK_PASSAGES));
  if (!row) throw new Error(`the store is damaged: passage ${number} is missing`);
  const scales = floatsOf(row.float32Scales);
  const [place, width] = [number % BLOCK_PASSAGES, row.int8.length / scales.length];
  const values = new Int8Array(row.int8.subarray(place * width, (place + 1) * width));
  return scaledRows(values, [scales[place] as number])[0] as Float32Array;
}

export function forEachUse({ terms }: Tables, term: string, onUse: (passage: number) => void): void {
  for (const { key, value } of terms.getRange({ start: [term, 0], end: [term, NO_LIMIT] })) {
    for (const place of new Uint16Array(new Uint8Array(value).buffer))
      onUse(key[1] * TERM_BLOCK_PASSAGES + place);
  }
}
