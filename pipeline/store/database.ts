/** The one file that touches LMDB. It defines the stored format: a change here needs a new version and a migration. */
import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { Encoder } from "msgpackr";
import type { JobKind } from "../../operators/memory.ts";
import { InputError, messageOf } from "../errors.ts";
import { checkDataFile } from "./data-file.ts";

export const FORMAT_VERSION: number = 1;
const DATA_FILE: string = "data.mdb";

/** A recording's number, and a time since it began. Stored order never depends on the wall clock. */
export type Moment = [recording: number, timeUs: number];

/** One file, or one unbroken stretch of a live source. */
export interface RecordingRow {
  camera: string;
  /** The only tie to the wall clock: changing it re-dates the whole recording. */
  startMs: number;
  file: string | null;
}

export interface EventRow {
  endUs: number;
  keyframesUs: number[];
  text: string;
}

export interface KeyframeRow {
  width: number;
  height: number;
  jpeg: Uint8Array;
}

export interface VectorRow {
  /** The start of the event that it belongs to. */
  eventUs: number;
  /** The time of the last keyframe that it was made from. */
  knownUs: number;
  /** One for each of the vectors that `int8` holds end to end. */
  scales: number[];
  int8: Uint8Array;
}

export interface TokensRow {
  /** The fingerprint of the model that made them. */
  model: string;
  int8: Uint8Array;
  float32Scales: Uint8Array;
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

export type QueueKey = [kind: JobKind, ...Moment];

export interface Tables {
  root: RootDatabase;
  meta: Database<unknown, string>;
  recordings: Database<RecordingRow, number>;
  events: Database<EventRow, Moment>;
  keyframes: Database<KeyframeRow, Moment>;
  visualTokens: Database<TokensRow, Moment>;
  pictureVectors: Database<VectorRow, Moment>;
  textVectors: Database<VectorRow, Moment>;
  /** From a word and an event to the event's `knownUs`. */
  words: Database<number, [word: string, ...Moment]>;
  queue: Database<true, QueueKey>;
  /** Jobs that join the queue when a writer next opens the store: unsealed events, and failures. */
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
  "textVectors",
  "words",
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
