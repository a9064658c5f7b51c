import { setImmediate } from "node:timers/promises";
import { quantiseVector, searchVectors } from "../../native/index.ts";
import { lineText } from "../../operators/lines.ts";
import { dot } from "../../operators/maths.ts";
import type { TextIndex } from "../../operators/memory.ts";
import { stemsOf } from "../../operators/recall/keywords.ts";
import { floatsOf } from "./bytes.ts";
import type { Moment, Tables } from "./database.ts";
import { eventId, momentOf } from "./ids.ts";
import {
  BLOCK_PASSAGES,
  COLUMN,
  COLUMN_COUNT,
  forEachUse,
  passageColumns,
  passageVector,
} from "./passage-blocks.ts";

/** Bounds the RAM of a vector search, and how long it keeps frames waiting. */
const BATCH_BLOCKS: number = 128;
const HIDDEN: number = -1;

/** The index as it stood at a moment, so that not even a word's rarity is learned from later events. */
export class StoredTextIndex implements TextIndex {
  readonly startsMs: Float64Array;
  private readonly columns: Float64Array;
  /** For each event, in time order, the number of its first passage. */
  private readonly heads: number[] = [];
  /** For each passage, its event's place. */
  private readonly places: Int32Array;
  private readonly headPlaces: Int32Array;
  /** The words said so far in the passages that the moment falls within. */
  private readonly unfinished: { head: number; stems: string[] }[] = [];

  constructor(
    private readonly tables: Tables,
    timeOf: (moment: Moment) => number,
    untilMs: number,
    scope: "all" | "told",
  ) {
    this.columns = passageColumns(tables);
    const count = this.columns.length / COLUMN_COUNT;
    this.places = new Int32Array(count).fill(HIDDEN);
    this.headPlaces = new Int32Array(count).fill(HIDDEN);
    const headStartsMs = new Float64Array(count);
    for (let number = 0; number < count; number++) {
      const zeroMs = timeOf([this.cell(number, COLUMN.recording), 0]);
      const isKnown = (timeUs: number): boolean => zeroMs + timeUs / 1000 <= untilMs;
      if (scope === "told" && !this.cell(number, COLUMN.isTold)) continue;
      if (!isKnown(this.cell(number, COLUMN.firstKnownUs))) continue;
      const head = this.cell(number, COLUMN.head);
      if (isKnown(this.cell(number, COLUMN.knownUs))) this.places[number] = head;
      else this.unfinished.push({ head, stems: this.stemsKnownIn(number, isKnown) });
      if (this.headPlaces[head] === HIDDEN) this.headPlaces[head] = this.heads.push(head);
      headStartsMs[head] = zeroMs + this.cell(head, COLUMN.eventUs) / 1000;
    }
    this.heads.sort(
      (a, b) =>
        (headStartsMs[a] as number) - (headStartsMs[b] as number) ||
        this.cell(a, COLUMN.recording) - this.cell(b, COLUMN.recording) ||
        this.cell(a, COLUMN.eventUs) - this.cell(b, COLUMN.eventUs),
    );
    this.startsMs = new Float64Array(this.heads.length);
    for (const [place, head] of this.heads.entries()) {
      this.headPlaces[head] = place;
      this.startsMs[place] = headStartsMs[head] as number;
    }
    this.places = this.places.map((head) => this.headPlaces[head] ?? HIDDEN);
  }

  eventId(place: number): string {
    return eventId(this.keyOf(this.heads[place] as number));
  }

  placeOf(id: string): number | undefined {
    const head = this.tables.events.get(momentOf(id, "e"))?.passages[0]?.number;
    const place = this.headPlaces[head ?? HIDDEN] ?? HIDDEN;
    return place === HIDDEN ? undefined : place;
  }

  countsOf(term: string): Uint16Array {
    const counts = new Uint16Array(this.heads.length);
    const count = (place: number = HIDDEN): void => {
      if (place !== HIDDEN) counts[place] = (counts[place] as number) + 1;
    };
    forEachUse(this.tables, term, (number) => count(this.places[number]));
    for (const { head, stems } of this.unfinished) {
      for (const stem of stems) if (stem === term) count(this.headPlaces[head]);
    }
    return counts;
  }

  async nearest(query: Float32Array, limit: number, allows: (place: number) => boolean): Promise<number[]> {
    const quantised = quantiseVector(query);
    let best: { place: number; score: number }[] = [];
    for (let block = 0; block * BLOCK_PASSAGES < this.places.length; block += BATCH_BLOCKS) {
      const range = this.tables.passageVectors.getRange({ start: block, limit: BATCH_BLOCKS });
      const rows = Array.from(range, ({ value }) => value);
      const placeAt = (row: number): number => this.places[block * BLOCK_PASSAGES + row] ?? HIDDEN;
      const isWanted = (row: number): boolean => placeAt(row) !== HIDDEN && allows(placeAt(row));
      // A scale of zero puts a passage behind every one that is at all like the query.
      const scales = floatsOf(Buffer.concat(rows.map((row) => row.float32Scales))).map((scale, row) =>
        isWanted(row) ? scale : 0,
      );
      const { buffer, byteOffset, length } = Buffer.concat(rows.map((row) => row.int8));
      const matches = searchVectors(
        quantised,
        new Int8Array(buffer, byteOffset, length),
        scales,
        Math.min(limit, scales.length),
      );
      for (const { row, score } of matches) if (score > 0) best.push({ place: placeAt(row), score });
      best = best.sort((a, b) => b.score - a.score || b.place - a.place).slice(0, limit);
      await setImmediate();
    }
    return [...new Set(best.map(({ place }) => place))];
  }

  similarity(query: Float32Array, place: number): number {
    const passages = this.tables.events.get(this.keyOf(this.heads[place] as number))?.passages ?? [];
    const known = passages.filter(({ number }) => this.places[number] === place);
    return Math.max(0, ...known.map(({ number }) => dot(query, passageVector(this.tables, number))));
  }

  private cell(passage: number, column: number): number {
    return this.columns[passage * COLUMN_COUNT + column] as number;
  }

  private keyOf(passage: number): Moment {
    return [this.cell(passage, COLUMN.recording), this.cell(passage, COLUMN.eventUs)];
  }

  private stemsKnownIn(passage: number, isKnown: (timeUs: number) => boolean): string[] {
    const { lines = [], passages = [] } = this.tables.events.get(this.keyOf(passage)) ?? {};
    let from = 0;
    for (const { number, lineCount } of passages) {
      if (number === passage) {
        const known = lines.slice(from, from + lineCount).filter(({ endUs }) => isKnown(endUs));
        return known.flatMap((line) => stemsOf(lineText(line)));
      }
      from += lineCount;
    }
    return [];
  }
}
