/** The objects' rows, with an index by floor cell so that a view reads only those near it. */
import { distanceM, onFloor, type UpAxis, type Vec3 } from "./geometry.ts";
import { isConfirmed, type ObjectRow } from "./object-row.ts";
import type { Shelf, Shelves } from "./shelf.ts";

const CELL_M: number = 4;
/** A full map is cut back to this share, so that the whole index is seldom read. */
const SHARE_KEPT: number = 0.95;

interface Entry {
  id: string;
  positionM: Vec3;
  radiusM: number;
  /** The lowest is forgotten first: 0 doubtful, 1 gone, 2 confirmed. */
  worth: number;
  lastSeenMs: number;
}

export class ObjectShelves {
  readonly #rows: Shelf<ObjectRow>;
  readonly #cells: Shelf<Entry[]>;
  readonly #counts: Shelf<number>;
  readonly #up: UpAxis;

  constructor(shelves: Shelves, up: UpAxis) {
    this.#rows = shelves("objects.rows");
    this.#cells = shelves("objects.cells");
    this.#counts = shelves("objects.counts");
    this.#up = up;
  }

  /** Oldest first. */
  all(): ObjectRow[] {
    return [...this.#rows.values()].sort((a, b) => Number(a.id) - Number(b.id));
  }

  /** Those within reach that pass a test of their bounding sphere. */
  near(fromM: Vec3, reachM: number, passes: (positionM: Vec3, radiusM: number) => boolean): ObjectRow[] {
    const [column, row] = this.#cellOf(fromM);
    const cells = Math.ceil(reachM / CELL_M);
    const entries: Entry[] = [];
    for (let across = -cells; across <= cells; across++) {
      for (let down = -cells; down <= cells; down++) {
        entries.push(...(this.#cells.get([column + across, row + down].join()) ?? []));
      }
    }
    return entries
      .filter(({ positionM, radiusM }) => distanceM(positionM, fromM) <= reachM && passes(positionM, radiusM))
      .map(({ id }) => this.#rows.get(id) as ObjectRow);
  }

  /** Never used again. */
  newId(): string {
    return String(this.#count("ids", 1));
  }

  /** Takes some objects off the shelves and puts others on, writing each cell once. One may be in both. */
  replace(old: readonly Pick<Entry, "id" | "positionM">[], rows: readonly ObjectRow[]): void {
    const oldIds = new Set(old.map(({ id }) => id));
    const newIds = new Set(rows.map(({ id }) => id));
    for (const id of oldIds) if (!newIds.has(id)) this.#rows.delete(id);
    for (const row of rows) this.#rows.set(row.id, row);
    const keyOf = ({ positionM }: { positionM: Vec3 }): string => this.#cellOf(positionM).join();
    for (const key of new Set([...old, ...rows].map(keyOf))) {
      const entries = [
        ...(this.#cells.get(key) ?? []).filter(({ id }) => !oldIds.has(id)),
        ...rows.filter((row) => keyOf(row) === key).map(entryOf),
      ];
      if (entries.length > 0) this.#cells.set(key, entries);
      else this.#cells.delete(key);
    }
    this.#count("objects", rows.length - old.length);
  }

  keepAtMost(maxObjects: number): void {
    if ((this.#counts.get("objects") ?? 0) <= maxObjects) return;
    const bestFirst = [...this.#cells.values()]
      .flat()
      .sort((a, b) => b.worth - a.worth || b.lastSeenMs - a.lastSeenMs || Number(b.id) - Number(a.id));
    this.replace(bestFirst.slice(Math.ceil(SHARE_KEPT * maxObjects)), []);
  }

  #count(name: "ids" | "objects", change: number): number {
    const count = (this.#counts.get(name) ?? 0) + change;
    if (change !== 0) this.#counts.set(name, count);
    return count;
  }

  #cellOf(pointM: Vec3): [number, number] {
    const [first, second] = onFloor(pointM, this.#up);
    return [Math.floor(first / CELL_M), Math.floor(second / CELL_M)];
  }
}

function entryOf(row: ObjectRow): Entry {
  const { id, positionM, radiusM, lastSeenMs, goneMs } = row;
  const worth = goneMs !== null ? 1 : isConfirmed(row) ? 2 : 0;
  return { id, positionM, radiusM, worth, lastSeenMs };
}
