import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { InputError, messageOf } from "../errors.ts";

/** Byte offsets in each of the two meta pages that open an LMDB file, on a 64-bit machine. */
const META = { magic: 24, pageBytes: 48, rootPages: [88, 136], bytes: 144 } as const;
const LMDB_MAGIC: number = 0xbeefc0de;
const NO_PAGE: bigint = 2n ** 64n - 1n;

/** LMDB maps its file and trusts it, so a foreign or cut-off one would crash the process. This catches most. */
export function checkDataFile(path: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    const pageBytes = checkMetaPage(descriptor, 0);
    checkMetaPage(descriptor, pageBytes);
  } catch (error) {
    throw new InputError(`${path} does not open: ${messageOf(error)}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Returns the size of a page. */
function checkMetaPage(descriptor: number, position: number): number {
  const page = Buffer.alloc(META.bytes);
  const isWhole = readSync(descriptor, page, 0, page.length, position) === page.length;
  if (!isWhole || page.readUInt32LE(META.magic) !== LMDB_MAGIC)
    throw new Error("it is not a Lookback store, or is damaged");
  const pageBytes = page.readUInt32LE(META.pageBytes);
  for (const root of META.rootPages.map((offset) => page.readBigUInt64LE(offset))) {
    if (root !== NO_PAGE && (Number(root) + 1) * pageBytes > fstatSync(descriptor).size)
      throw new Error("it is cut short");
  }
  return pageBytes;
}
