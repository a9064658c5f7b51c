import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

type FlatImage = [data: Uint8Array, width: number, height: number];
type Triple = readonly [number, number, number];

export interface AddonKvCache {
  /** For each layer, the whole capacity. */
  readonly keyPlanes: readonly ArrayBuffer[];
  readonly valuePlanes: readonly ArrayBuffer[];
  length(): number;
  sinkTokens(): number;
  markSink(): void;
  makeRoom(tokens: number): number;
  append(keys: readonly ArrayBufferView[], values: readonly ArrayBufferView[]): void;
  truncate(length: number): void;
  clear(): void;
}

/** What `binding/` exports. It checks every argument itself. */
interface Addon {
  simdLevel(): "avx2" | "neon" | "scalar";
  resizeRgb(...args: [...image: FlatImage, toWidth: number, toHeight: number]): Uint8Array;
  normaliseRgb(...args: [...image: FlatImage, ...mean: Triple, ...std: Triple]): Float32Array;
  toLuma(...image: FlatImage): Uint8Array;
  changedShare(...args: [...a: FlatImage, ...b: FlatImage, thresholdLevels: number]): number;
  sharpness(...image: FlatImage): number;
  quantiseVector(vector: Float32Array): { values: Int8Array; scale: number };
  searchVectors(
    query: Int8Array,
    queryScale: number,
    rows: Int8Array,
    rowScales: Float32Array,
    limit: number,
  ): { row: number; score: number }[];
  KvCache: new (
    layers: number,
    kvHeads: number,
    headDim: number,
    capacityTokens: number,
    bytesPerValue: number,
  ) => AddonKvCache;
}

const BINARY = "build/Release/lookback.node";
const FIX = "Run `npm run build:native` in the Lookback checkout.";

function loadAddon(): Addon {
  // This module runs from native/ in tests, and from dist/native/ once compiled.
  const path = [`./${BINARY}`, `../../native/${BINARY}`]
    .map((relative) => fileURLToPath(new URL(relative, import.meta.url)))
    .find((candidate) => existsSync(candidate));
  if (path === undefined) throw new Error(`The native addon is not built. ${FIX}`);
  try {
    return createRequire(import.meta.url)(path);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new Error(`The native addon cannot be loaded (${reason}). ${FIX}`, { cause });
  }
}

export const addon: Addon = loadAddon();
