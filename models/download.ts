import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, rename, rm, stat, statfs } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withDownloadLock } from "./download-lock.ts";
import { DamagedModelError, ModelDownloadError } from "./errors.ts";
import { hubIsOffline, hubSettingsOf } from "./hub-settings.ts";
import { completePartialFile, type Transfer, TransientError } from "./hub-transfer.ts";
import type { HubFile, HubSource } from "./manifest.ts";

const HASH_CHUNK_BYTES: number = 1024 * 1024;
// A poor link may need many attempts, so only those that get no further count against the lower bound.
const MAX_FRUITLESS_ATTEMPTS: number = 5;
const MAX_ATTEMPTS: number = 100;
const FIRST_RETRY_MS: number = 250;

export interface DownloadProgress {
  /** The file's path in its repository. Both counts are of this one file. */
  file: string;
  doneBytes: number;
  totalBytes: number;
}

export interface FetchOptions {
  offline: boolean;
  /** Called for each chunk that arrives, and never for a file that is already whole. */
  onProgress(progress: DownloadProgress): void;
}

/** Makes sure that each of the source's files is in `folder`, with the right size and checksum. */
export async function fetchModelFiles(
  source: HubSource,
  folder: string,
  options: FetchOptions,
): Promise<void> {
  for (const file of source.files) {
    if (file.path.split(/[/\\]/).some((part) => ["", ".", ".."].includes(part))) {
      throw new ModelDownloadError(`${JSON.stringify(file.path)} is not a path inside ${source.repository}`);
    }
    const path = join(folder, file.path);
    const fault = await faultOf(path, file);
    if (fault === undefined) continue;
    if (options.offline || hubIsOffline(process.env)) {
      const reason = options.offline ? "offline mode is on" : "HF_HUB_OFFLINE is set";
      throw new DamagedModelError(`model file ${path} ${fault}, and cannot be fetched because ${reason}`);
    }
    await download(source, file, path, options);
  }
}

/** Throws a DamagedModelError unless the file has this size and checksum. */
export async function verifyFile(path: string, expected: Pick<HubFile, "bytes" | "sha256">): Promise<void> {
  const fault = await faultOf(path, expected);
  if (fault !== undefined) throw new DamagedModelError(`model file ${path} ${fault}`);
}

/** What is wrong with the file, as the rest of a sentence about it. */
async function faultOf(
  path: string,
  expected: Pick<HubFile, "bytes" | "sha256">,
): Promise<string | undefined> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) return "is not a file";
    if (stats.size !== expected.bytes) return `is damaged: it has ${stats.size} bytes, not ${expected.bytes}`;
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { highWaterMark: HASH_CHUNK_BYTES })) hash.update(chunk);
    const sha256 = hash.digest("hex");
    if (sha256 === expected.sha256.toLowerCase()) return undefined;
    return `is damaged: its SHA-256 is ${sha256}, not ${expected.sha256}`;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === "ENOENT" ? "is missing" : `cannot be read (${code})`;
  }
}

async function download(
  source: HubSource,
  file: HubFile,
  path: string,
  options: FetchOptions,
): Promise<void> {
  const settings = hubSettingsOf(process.env);
  const revision = encodeURIComponent(source.revision);
  const transfer: Transfer = {
    url: `${settings.endpoint}/${encodedPath(source.repository)}/resolve/${revision}/${encodedPath(file.path)}`,
    settings,
    partialPath: `${path}.partial`,
    totalBytes: file.bytes,
    onProgress: (doneBytes: number): void =>
      options.onProgress({ file: file.path, doneBytes, totalBytes: file.bytes }),
  };
  const showOthersProgress = async (): Promise<void> => {
    const doneBytes = await sizeOf(transfer.partialPath);
    if (doneBytes > 0) transfer.onProgress(Math.min(doneBytes, file.bytes));
  };
  try {
    await mkdir(dirname(path), { recursive: true });
    await withDownloadLock(`${path}.lock`, showOthersProgress, async () => {
      // Another process may have fetched it while we waited.
      if ((await faultOf(path, file)) === undefined) return transfer.onProgress(file.bytes);
      await rm(path, { force: true });
      await checkFreeSpace(dirname(path), file.bytes - (await sizeOf(transfer.partialPath)));
      await fetchChecked(transfer, file);
      await rename(transfer.partialPath, path);
    });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause =
      code === "ENOSPC" || code === "EDQUOT" ? `the disk that holds ${dirname(path)} is full` : message;
    throw new ModelDownloadError(`cannot download ${transfer.url}: ${cause}`, { cause: error });
  }
}

/** Tries twice, since the first try may have resumed from bytes that were already wrong. */
async function fetchChecked(transfer: Transfer, file: HubFile): Promise<void> {
  let fault: string | undefined;
  for (let round = 0; round < 2; round++) {
    await fetchWithRetries(transfer);
    fault = await faultOf(transfer.partialPath, file);
    if (fault === undefined) return;
    await rm(transfer.partialPath, { force: true });
  }
  throw new ModelDownloadError(`the file received ${fault}`);
}

async function fetchWithRetries(transfer: Transfer): Promise<void> {
  let furthestBytes = await sizeOf(transfer.partialPath);
  let fruitless = 0;
  for (let attempt = 1; ; attempt++) {
    try {
      return await completePartialFile(transfer);
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      const doneBytes = await sizeOf(transfer.partialPath);
      fruitless = doneBytes > furthestBytes ? 1 : fruitless + 1;
      furthestBytes = Math.max(furthestBytes, doneBytes);
      if (fruitless === MAX_FRUITLESS_ATTEMPTS || attempt === MAX_ATTEMPTS) {
        throw new ModelDownloadError(
          `gave up after ${attempt} attempts (${error.message}); check the network, then run again to resume`,
        );
      }
      await sleep(Math.max(error.retryAfterMs, FIRST_RETRY_MS * 2 ** (fruitless - 1)));
    }
  }
}

/** Fails early, because filling the disk would also starve whatever else writes to it. */
async function checkFreeSpace(folder: string, neededBytes: number): Promise<void> {
  const disk = await statfs(folder).catch(() => undefined);
  // Some network file systems report no size at all.
  if (!disk?.blocks) return;
  const freeBytes = disk.bavail * disk.bsize;
  if (freeBytes >= neededBytes) return;
  throw new ModelDownloadError(
    `the disk that holds ${folder} is too full: ${Math.ceil(neededBytes / 1e6)} MB needed, ` +
      `${Math.floor(freeBytes / 1e6)} MB free`,
  );
}

async function sizeOf(path: string): Promise<number> {
  return (await stat(path).catch(() => undefined))?.size ?? 0;
}

function encodedPath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}
