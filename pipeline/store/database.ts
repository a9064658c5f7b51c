/** The one file that touches LMDB. It defines the stored format: a change here needs a new version and a migration. */
import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { Encoder } from "msgpackr";
import type { Claim, Triple } from "../../operators/consolidate/extract.ts";
import type { Line } from "../../operators/lines.ts";
import type { MapInfo } from "../../operators/locate/spatial-memory.ts";
import type { Detection, Viewpoint } from "../../operators/locate/viewpoint.ts";
import type { Context, Facets, JobKind } from "../../operators/memory.ts";
import type { PackedRows } from "../../operators/packed-rows.ts";
import { InputError, messageOf } from "../errors.ts";
import { checkDataFile } from "./data-file.ts";

export const FORMAT_VERSION: number = 1;
/** Above every number in a key. */
export const NO_LIMIT: number = Number.MAX_SAFE_INTEGER;
const DATA_FILE: string = "data.mdb";

/** A recording's number, and a time since it began. Stored order never depends on the wall clock. */
export type Moment = [recording: number, timeUs: number];

/** One file, or one unbroken stretch of a live source. */
export interface RecordingRow {
  camera: string;
  /** The only tie to the wall clock: changing it re-dates the whole recording. */
  startMs: number;
  file: string | null;
  /** Absent for frames. Events of the other origins have no keyframes. */
  origin?: "sound" | "captions" | "notes";
  /** Of imported captions, so that they are not imported twice. */
  digest?: string;
}

export interface LineRow extends Pick<Line, "kind" | "speaker" | "text"> {
  startUs: number;
  endUs: number;
}

export interface PassageRow extends Facets {
  number: number;
  /** Passages cover an event's lines in order, up to those that wait to be bound. */
  lineCount: number;
  /** Places among its own lines. */
  keyLines: number[];
  triples: Triple[];
}

export interface EventRow {
  endUs: number;
  keyframesUs: number[];
  /** In the order that they came. */
  lines: LineRow[];
  passages: PassageRow[];
}

export interface UtteranceRow {
  endUs: number;
  /** Mono, at 16 kHz. */
  int16Samples: Uint8Array;
}

export interface ClaimRow {
  claim: Omit<Claim, "line">;
  eventUs: number;
  quote: string;
  isNote: boolean;
}

export interface ClipRow {
  endUs: number;
  /** The time of the last keyframe that bears on it. */
  knownUs: number;
  text: string;
}

export interface KeyframeRow {
  width: number;
  height: number;
  jpeg: Uint8Array;
}

export interface VectorRow extends PackedRows {
  /** The start of the event that it belongs to. */
  eventUs: number;
}

export interface TokensRow {
  /** The fingerprint of the model that made them. */
  model: string;
  int8: Uint8Array;
  float32Scales: Uint8Array;
}

export interface ViewpointRow extends Omit<Viewpoint, "depth"> {
  depth?: { width: number; height: number; uint16Millimetres: Uint8Array };
}

export interface ArrivalRow {
  keyframe: Moment;
  novelty: number;
}

export interface LayerRow {
  keys: Uint8Array;
  values: Uint8Array;
}

export interface OffloadIndexRow {
  keyframeId: string;
  tokens: number;
  /** Of its block. */
  bytes: number;
  float32KeySum: Uint8Array;
  float32Looks: Uint8Array[];
}

export type ContextKey = [widthS: number, startMs: number];

/** A `summarise` job has a context's key in place of a moment. */
export type QueueKey = [kind: JobKind, ...Moment];

export interface Tables {
  root: RootDatabase;
  meta: Database<unknown, string>;
  recordings: Database<RecordingRow, number>;
  events: Database<EventRow, Moment>;
  keyframes: Database<KeyframeRow, Moment>;
  visualTokens: Database<TokensRow, Moment>;
  pictureVectors: Database<VectorRow, Moment>;
  detections: Database<Detection[], Moment>;
  /** Only of the keyframes that have a pose. */
  viewpoints: Database<ViewpointRow, Moment>;
  /** The search vectors of a mapped keyframe's tiles. */
  tileVectors: Database<PackedRows, Moment>;
  /** One for each world frame. */
  maps: Database<MapInfo, number>;
  /** A map's keyframes, in the order that they were added. Its shelves can be made again from them. */
  mapViews: Database<Moment, [map: number, place: number]>;
  /** The rows of the spatial memories, which operators/locate defines. */
  shelves: Database<unknown, [map: number, shelf: string, key: string]>;
  /** Speech that waits to be transcribed. */
  utterances: Database<UtteranceRow, Moment>;
  /** The text index, in blocks of passages. passage-blocks.ts gives the layouts. */
  passages: Database<Uint8Array, number>;
  passageVectors: Database<{ int8: Uint8Array; float32Scales: Uint8Array }, number>;
  terms: Database<Uint8Array, [term: string, block: number]>;
  /** The semantic graph. A claim is filed under each of its topics, at the moment that it became known. */
  claims: Database<ClaimRow, [topic: string, ...Moment, passage: number, place: number]>;
  contexts: Database<Context, ContextKey>;
  /** The text memory's log. */
  clips: Database<ClipRow, Moment>;
  queue: Database<true, QueueKey>;
  /** Jobs that join the queue when a writer next opens the store: unsealed events and clips, and failures. */
  deferred: Database<true, QueueKey>;
  /** Keyframes by frame number: the order in which they were stored, and so in which the stream reads them. */
  arrivals: Database<ArrivalRow, number>;
  /** The saved stream's cache. `meta.stream` names the save that is whole, and holds the rest of it. */
  streamLayers: Database<LayerRow, [save: number, layer: number]>;
  /** Offloaded frames by number, in the native cache's block format. */
  offloadBlocks: Database<Uint8Array, number>;
  offloadIndex: Database<OffloadIndexRow, number>;
}

const TABLE_NAMES: readonly Exclude<keyof Tables, "root" | "meta">[] = [
  "recordings",
  "events",
  "keyframes",
  "visualTokens",
  "pictureVectors",
  "detections",
  "viewpoints",
  "tileVectors",
  "maps",
  "mapViews",
  "shelves",
  "utterances",
  "passages",
  "passageVectors",
  "terms",
  "claims",
  "contexts",
  "clips",
  "queue",
  "deferred",
  "arrivals",
  "streamLayers",
  "offloadBlocks",
  "offloadIndex",
];

export function storeExists(folder: string): boolean {
  return existsSync(join(folder, DATA_FILE)) && storeBytes(folder) > 0;
}

export function storeBytes(folder: string): number {
  return statSync(join(folder, DATA_FILE)).size;
}

export function makeStoreFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new InputError(`${folder} cannot hold a store: ${messageOf(error)}`);
  }
}

export async function openTables(folder: string, mode: "read" | "write"): Promise<Tables> {
  if (storeExists(folder)) checkDataFile(join(folder, DATA_FILE));
  else if (mode === "read") throw noStore(folder);
  // Plain MessagePack maps, so that any later reader can decode a row by itself.
  const options = { encoder: { Encoder }, useRecords: false, variableMapSize: true };
  let root: RootDatabase;
  try {
    root = open({ path: folder, noSubdir: false, readOnly: mode === "read", maxDbs: 64, ...options });
  } catch (error) {
    throw new InputError(`the store in ${folder} does not open: ${messageOf(error)}`);
  }
  try {
    const isNew = root.getKeysCount() === 0;
    if (isNew && mode === "read") throw noStore(folder);
    const table = (name: string, create: boolean): Database | undefined =>
      root.openDB({ name, ...options, ...{ create } });
    // One commit, so that a store never has tables without a version.
    if (isNew) {
      root.transactionSync(() => {
        for (const name of TABLE_NAMES) table(name, true);
        table("meta", true)?.putSync("formatVersion", FORMAT_VERSION);
      });
    }
    const meta = table("meta", false);
    checkVersion(folder, meta?.get("formatVersion"));
    const tables = TABLE_NAMES.map((name) => [name, table(name, false)] as const);
    const [missing] = tables.find(([, found]) => !found) ?? [];
    if (missing) throw new InputError(`the store in ${folder} is not whole: it has no ${missing} table`);
    return { root, meta, ...Object.fromEntries(tables) } as Tables;
  } catch (error) {
    await root.close();
    throw error;
  }
}

/** All of the change is stored, or none. */
export async function commit<Result>(
  tables: Tables,
  folder: string,
  change: (tables: Tables) => Result,
): Promise<Result> {
  try {
    // Only a child transaction rolls back when its callback throws.
    return await tables.root.childTransaction(() => change(tables));
  } catch (error) {
    const cause = await Promise.resolve((error as { commitError?: Promise<never> }).commitError).catch(
      (reason) => reason,
    );
    throw new Error(`cannot write to the store in ${folder}: ${messageOf(cause ?? error)}`);
  }
}

function noStore(folder: string): InputError {
  return new InputError(
    `there is no memory in ${folder} yet: make one with "lookback run" or "lookback ingest", or name another with --store`,
  );
}

function checkVersion(folder: string, version: unknown): void {
  if (version === FORMAT_VERSION) return;
  if (version === undefined) throw new InputError(`${folder} holds a database that is not a Lookback store`);
  throw new InputError(
    `the store in ${folder} has format version ${JSON.stringify(version)}, and this Lookback reads version ${FORMAT_VERSION}: upgrade Lookback. The store was not changed`,
  );
}
