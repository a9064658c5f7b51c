/**
 * Where a spatial memory keeps its rows: a `Map`, or a part of the store. A memory holds no state of its own.
 * Rows are plain MessagePack values (bytes as `Uint8Array`, no `undefined`), and a changed row must be set again.
 * Keys are at most 100 characters, and come in no promised order.
 */
export interface Shelf<Row> {
  get(key: string): Row | undefined;
  set(key: string, row: Row): unknown;
  delete(key: string): unknown;
  keys(): Iterable<string>;
  values(): Iterable<Row>;
}

/** Gives the same shelf for the same name. The names and their rows are part of the stored format. */
export type Shelves = <Row>(name: string) => Shelf<Row>;

export function shelvesInRam(): Shelves {
  const shelves = new Map<string, Shelf<unknown>>();
  return <Row>(name: string): Shelf<Row> => {
    if (!shelves.has(name)) shelves.set(name, new Map());
    return shelves.get(name) as Shelf<Row>;
  };
}
