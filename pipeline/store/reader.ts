import type { RgbImage } from "../../native/index.ts";
import {
  JOB_KINDS,
  type JobKind,
  type Match,
  type MemoryEvent,
  type MemoryReader,
  type PictureMatch,
} from "../../operators/memory.ts";
import type { VisualTokens } from "../../operators/models.ts";
import type { Arrival, FrameLog, StreamFrame } from "../../operators/retain/stream-frame.ts";
import { InputError } from "../errors.ts";
import { floatsOf } from "./bytes.ts";
import {
  type KeyframeRow,
  type Moment,
  openTables,
  type RecordingRow,
  storeBytes,
  type Tables,
} from "./database.ts";
import { eventId, keyframeId, momentOf } from "./ids.ts";
import { decodeJpeg } from "./jpeg.ts";
import { StreamStore } from "./stream-store.ts";
import { scanVectors, vectorsOf } from "./vector-scan.ts";

/** Which models' outputs a store holds: for each role, a name for people and a fingerprint. */
export type ModelStamps = Record<"vlm" | "imageText" | "text", { name: string; fingerprint: string }>;

export interface Span {
  fromMs?: number | undefined;
  toMs?: number | undefined;
  camera?: string | undefined;
}

export interface StoreTotals {
  bytes: number;
  events: number;
  keyframes: number;
  backlog: Record<JobKind, number>;
}

const NO_LIMIT: number = Number.MAX_SAFE_INTEGER;

/** Sees each commit of a writer, in this process or another, from the next turn of the event loop. */
export class StoreReader implements MemoryReader, FrameLog {
  constructor(
    readonly folder: string,
    protected readonly tables: Tables,
    protected readonly models: ModelStamps,
  ) {}

  static async open(folder: string, models: ModelStamps): Promise<StoreReader> {
    return new StoreReader(folder, await openTables(folder, "read"), models);
  }

  close(): Promise<void> {
    return this.tables.root.close();
  }

  /** Vectors from two encoders cannot be compared, so a store stays with those that it began with. */
  checkEncoders(): void {
    for (const role of ["imageText", "text"] as const) {
      const stored = this.tables.meta.get(`encoder.${role}`) as ModelStamps[typeof role] | undefined;
      if (stored && stored.fingerprint !== this.models[role].fingerprint) {
        throw new InputError(
          `the store in ${this.folder} was indexed with ${stored.name}, and models.${role} names a different model: change it back, or use a new store`,
        );
      }
    }
  }

  /** An event that runs past `untilMs` is cut there, and loses what was learned later. */
  event(id: string, untilMs: number = NO_LIMIT): MemoryEvent | undefined {
    const [recording, startUs] = momentOf(id, "e");
    const row = this.tables.events.get([recording, startUs]);
    if (!row) return undefined;
    const { camera, startMs, file } = this.recording(recording);
    const untilUs = (untilMs - startMs) * 1000;
    const keyframesUs = row.keyframesUs.filter((timeUs) => timeUs <= untilUs);
    if (keyframesUs.length === 0) return undefined;
    const endUs = Math.min(row.endUs, untilUs);
    return {
      id,
      camera,
      startMs: startMs + startUs / 1000,
      endMs: startMs + endUs / 1000,
      text: keyframesUs.length === row.keyframesUs.length ? row.text : "",
      keyframes: keyframesUs.map((timeUs) => ({
        id: keyframeId([recording, timeUs]),
        timeMs: startMs + timeUs / 1000,
      })),
      source: file === null ? null : { file, startUs, endUs },
    };
  }

  neighbour(id: string, side: "before" | "after", untilMs: number): MemoryEvent | undefined {
    const event = this.event(id);
    if (!event) return undefined;
    const middleMs = (event.startMs + event.endMs) / 2;
    const span = side === "before" ? { toMs: middleMs } : { fromMs: middleMs };
    const other = this.timeline({ ...span, camera: event.camera, limit: 2 }).find((found) => found.id !== id);
    return other && this.event(other.id, untilMs);
  }

  /** In time order: the first `limit` events after `fromMs`, or without `fromMs` the newest. */
  timeline({ limit, ...span }: Span & { limit: number }): MemoryEvent[] {
    const newestFirst = span.fromMs === undefined;
    const events: MemoryEvent[] = [];
    for (const event of this.eventsIn(span, newestFirst)) {
      if (events.push(event) >= limit) break;
    }
    return newestFirst ? events.reverse() : events;
  }

  /** The events that overlap a span. It merges the recordings as it goes, and holds one event of each. */
  *eventsIn(
    { fromMs = -NO_LIMIT, toMs = NO_LIMIT, camera }: Span,
    newestFirst: boolean = false,
  ): Generator<MemoryEvent> {
    const sign = newestFirst ? -1 : 1;
    const eventFrom = (start: Moment): MemoryEvent | undefined => {
      const end = [start[0], newestFirst ? -1 : NO_LIMIT];
      const [key] = this.tables.events.getKeys({ start, end, reverse: newestFirst, limit: 1 });
      return key && this.event(eventId(key));
    };
    const heads = [...this.tables.recordings.getRange()].flatMap(({ key: recording, value }) => {
      if (camera !== undefined && value.camera !== camera) return [];
      const edge = this.eventKeyAt([recording, ((newestFirst ? toMs : fromMs) - value.startMs) * 1000]);
      return (edge || !newestFirst ? eventFrom(edge ?? [recording, 0]) : undefined) ?? [];
    });
    for (;;) {
      const event = heads.sort((a, b) => sign * (b.startMs - a.startMs)).pop();
      if (!event || (!newestFirst && event.startMs > toMs)) return;
      if (event.endMs > fromMs || event.startMs === fromMs) yield event;
      const [recording, startUs] = momentOf(event.id, "e");
      const next = startUs + sign >= 0 ? eventFrom([recording, startUs + sign]) : undefined;
      if (next) heads.push(next);
    }
  }

  async searchPictures(query: Float32Array, limit: number, untilMs: number): Promise<PictureMatch[]> {
    const { hits } = await scanVectors(this.tables.pictureVectors, query, limit, this.knownBy(untilMs));
    return hits.map(({ key, eventUs, score }) => ({
      keyframeId: keyframeId(key),
      eventId: eventId([key[0], eventUs]),
      score,
    }));
  }

  async searchTexts(
    query: Float32Array,
    limit: number,
    untilMs: number,
  ): Promise<{ matches: Match[]; searched: number }> {
    const { hits, searched } = await scanVectors(
      this.tables.textVectors,
      query,
      limit,
      this.knownBy(untilMs),
    );
    return { matches: hits.map(({ key, score }) => ({ eventId: eventId(key), score })), searched };
  }

  eventsWithWord(word: string, limit: number, untilMs: number): string[] {
    const isKnown = this.knownBy(untilMs);
    const ids: string[] = [];
    for (const { key, value } of this.tables.words.getRange({
      start: [word, NO_LIMIT],
      end: [word, -1],
      reverse: true,
    })) {
      if (isKnown([key[1], value])) ids.push(eventId([key[1], key[2]]));
      if (ids.length >= limit) break;
    }
    return ids;
  }

  keyframe(id: string): KeyframeRow & { camera: string; timeMs: number } {
    const [recording, timeUs] = momentOf(id, "k");
    const row = this.tables.keyframes.get([recording, timeUs]);
    if (!row) throw new InputError(`id: there is no keyframe ${JSON.stringify(id)}`);
    const { camera, startMs } = this.recording(recording);
    return { ...row, camera, timeMs: startMs + timeUs / 1000 };
  }

  async keyframeImage(id: string): Promise<RgbImage> {
    return decodeJpeg(this.keyframe(id).jpeg);
  }

  visualTokens(id: string): VisualTokens | undefined {
    const row = this.tables.visualTokens.get(momentOf(id, "k"));
    if (row?.model !== this.models.vlm.fingerprint) return undefined;
    return { values: new Int8Array(row.int8), scales: floatsOf(row.float32Scales) };
  }

  pictureVectors(id: string): Float32Array[] | undefined {
    const row = this.tables.pictureVectors.get(momentOf(id, "k"));
    return row && vectorsOf(row);
  }

  frameCount(): number {
    const [last = -1] = this.tables.arrivals.getKeys({ reverse: true, limit: 1 });
    return last + 1;
  }

  arrival(frame: number): Arrival {
    const row = this.tables.arrivals.get(frame);
    const event = row && this.eventKeyAt(row.keyframe);
    if (!event) throw new Error(`the store in ${this.folder} is damaged: frame ${frame} is missing`);
    const [recording, timeUs] = row.keyframe;
    return {
      keyframeId: keyframeId(row.keyframe),
      eventId: eventId(event),
      timeMs: this.recording(recording).startMs + timeUs / 1000,
      novelty: row.novelty,
    };
  }

  /** For a store whose deliberate work is done. */
  *streamFrames(): Generator<StreamFrame> {
    for (let frame = 0; frame < this.frameCount(); frame++) {
      const arrival = this.arrival(frame);
      const [tokens, looks] = [
        this.visualTokens(arrival.keyframeId),
        this.pictureVectors(arrival.keyframeId),
      ];
      if (!tokens || !looks) {
        throw new InputError(
          `the store in ${this.folder} has keyframes that ${this.models.vlm.name} has not seen: name a new folder`,
        );
      }
      yield { ...arrival, tokens, looks };
    }
  }

  /** It can be written to only if this store can. */
  streamStore(): StreamStore {
    return new StreamStore(this.tables, this.folder);
  }

  backlog(kind: JobKind): number {
    return this.tables.queue.getKeysCount({ start: [kind], end: [kind, NO_LIMIT] });
  }

  totals(): StoreTotals {
    const rowsOf = (table: { getStats(): object }): number =>
      (table.getStats() as { entryCount: number }).entryCount;
    return {
      bytes: storeBytes(this.folder),
      events: rowsOf(this.tables.events),
      keyframes: rowsOf(this.tables.keyframes),
      backlog: Object.fromEntries(
        JOB_KINDS.map((kind) => [kind, this.backlog(kind)]),
      ) as StoreTotals["backlog"],
    };
  }

  /** What the last writer said of itself. */
  writerReport(): unknown {
    return this.tables.meta.get("writerReport");
  }

  protected recording(id: number): RecordingRow {
    const row = this.tables.recordings.get(id);
    if (!row) throw new Error(`the store in ${this.folder} is damaged: recording ${id} is missing`);
    return row;
  }

  /** The event that a moment falls in, or the last one before it. */
  protected eventKeyAt([recording, timeUs]: Moment): Moment | undefined {
    if (timeUs < 0) return undefined;
    const [key] = this.tables.events.getKeys({
      start: [recording, timeUs],
      end: [recording, -1],
      reverse: true,
      limit: 1,
    });
    return key;
  }

  private knownBy(untilMs: number): (moment: Moment) => boolean {
    let last = { recording: -1, untilUs: 0 };
    return ([recording, timeUs]: Moment): boolean => {
      if (recording !== last.recording)
        last = { recording, untilUs: (untilMs - this.recording(recording).startMs) * 1000 };
      return timeUs <= last.untilUs;
    };
  }
}
