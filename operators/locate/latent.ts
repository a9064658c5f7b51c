/**
 * Pooled visual tokens, adapting Uni-NaVid's compression: the newest view whole, recent ones as 2 by 2 tokens,
 * and older ones as one, merged with its like. Its trained attention does not carry over, so a search vector finds them.
 */
import { dot, meanVector, range, scaledRows, toUnitLength } from "../maths.ts";
import type { VisualTokens } from "../models.ts";
import { type PackedRows, packRows, unpackRows } from "../packed-rows.ts";
import type { Shelf, Shelves } from "./shelf.ts";
import type { Observation, RememberedView, SpatialMemory } from "./spatial-memory.ts";

interface Trace {
  /** Of the newest view in it. */
  keyframeId: string;
  timeMs: number;
  viewCount: number;
  look: PackedRows;
  /** A square grid. */
  tokens: PackedRows;
}

/** Traces are numbered in order. Those from `oldest` up to `nextOld` are old, and those from `firstRecent` are not. */
interface Counts {
  oldest: number;
  nextOld: number;
  firstRecent: number;
  next: number;
  /** Of the model's grid of tokens. */
  side: number;
}

export const RECENT_VIEWS: number = 64;
export const MAX_OLD_TRACES: number = 512;
const RECENT_SIDE: number = 2;
const SAME_COSINE: number = 0.985;

export class Latent implements SpatialMemory {
  private readonly recent: Shelf<Trace>;
  private readonly old: Shelf<Trace>;
  private readonly counts: Shelf<Counts>;

  constructor(shelves: Shelves) {
    this.recent = shelves("latent.recent");
    this.old = shelves("latent.old");
    this.counts = shelves("latent.counts");
  }

  add({ keyframeId, timeMs, tokens, looks: [look] }: Observation): void {
    if (!tokens || !look) return;
    const rows = scaledRows(tokens.values, tokens.scales);
    const counts = {
      oldest: 0,
      nextOld: 0,
      firstRecent: 0,
      next: 0,
      ...this.counts.get("all"),
      side: sideOf(rows),
    };
    const last = this.recent.get(`${counts.next - 1}`);
    if (last) this.recent.set(`${counts.next - 1}`, pooled(last, RECENT_SIDE));
    this.recent.set(`${counts.next++}`, {
      keyframeId,
      timeMs,
      viewCount: 1,
      look: packRows([look]),
      tokens: packRows(rows),
    });
    if (counts.next - counts.firstRecent > RECENT_VIEWS + 1) this.age(counts);
    this.counts.set("all", counts);
  }

  views(): RememberedView[] {
    const side = this.counts.get("all")?.side ?? 0;
    return [...this.old.values(), ...this.recent.values()].map(({ keyframeId, timeMs, look, tokens }) => ({
      keyframeId,
      timeMs,
      looks: look,
      remains: (): VisualTokens => spread(tokens, side),
    }));
  }

  private age(counts: Counts): void {
    const key = `${counts.firstRecent++}`;
    const trace = pooled(this.recent.get(key) as Trace, 1);
    this.recent.delete(key);
    const newest = this.old.get(`${counts.nextOld - 1}`);
    const unitOf = ({ tokens }: Trace): Float32Array => toUnitLength(unpackRows(tokens)[0] as Float32Array);
    if (newest && dot(unitOf(newest), unitOf(trace)) > SAME_COSINE)
      this.old.set(`${counts.nextOld - 1}`, merged(newest, trace));
    else this.old.set(`${counts.nextOld++}`, trace);
    if (counts.nextOld - counts.oldest > MAX_OLD_TRACES) this.old.delete(`${counts.oldest++}`);
  }
}

function sideOf({ length }: { length: number }): number {
  return Math.floor(Math.sqrt(length));
}

/** The cell of a coarser grid that a cell of a finer one lies in. */
function coarseCell(cell: number, fineSide: number, coarseSide: number): number {
  const scaled = (place: number): number => Math.floor((place * coarseSide) / fineSide);
  return scaled(Math.floor(cell / fineSide)) * coarseSide + scaled(cell % fineSide);
}

function pooled(trace: Trace, side: number): Trace {
  const rows = unpackRows(trace.tokens);
  if (sideOf(rows) <= side) return trace;
  const cells = range(0, side ** 2).map((coarse) =>
    meanVector(rows.filter((_, cell) => coarseCell(cell, sideOf(rows), side) === coarse)),
  );
  return { ...trace, tokens: packRows(cells) };
}

function merged(older: Trace, newer: Trace): Trace {
  const viewCount = older.viewCount + 1;
  const blend = (part: "look" | "tokens"): Float32Array => {
    const [was, added] = [unpackRows(older[part])[0], unpackRows(newer[part])[0]] as [
      Float32Array,
      Float32Array,
    ];
    return was.map((value, index) => value + ((added[index] as number) - value) / viewCount);
  };
  return {
    ...newer,
    viewCount,
    look: packRows([toUnitLength(blend("look"))]),
    tokens: packRows([blend("tokens")]),
  };
}

/** Repeats pooled tokens over the grid that the model was trained to read. */
function spread({ int8, scales }: PackedRows, side: number): VisualTokens {
  const width = int8.length / scales.length;
  const sources = range(0, side ** 2).map((cell) => coarseCell(cell, side, sideOf(scales)));
  const values = new Int8Array(sources.length * width);
  for (const [cell, source] of sources.entries())
    values.set(int8.subarray(source * width, (source + 1) * width), cell * width);
  return { values, scales: Float32Array.from(sources, (source) => scales[source] as number) };
}
