import { constants, type FileHandle, open } from "node:fs/promises";
import { ModelDownloadError } from "./errors.ts";
import type { HubSettings } from "./hub-settings.ts";

const MAX_RETRY_AFTER_S: number = 30;

/** A failure that another attempt may get past. */
export class TransientError extends Error {
  /** The pause that the server asked for. */
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs: number = 0) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

export interface Transfer {
  url: string;
  settings: HubSettings;
  partialPath: string;
  totalBytes: number;
  onProgress(doneBytes: number): void;
}

/** Makes one request for what the partial file lacks. Resolves with that file full and on disk, unchecked. */
export async function completePartialFile(transfer: Transfer): Promise<void> {
  const file = await open(transfer.partialPath, constants.O_WRONLY | constants.O_CREAT);
  const request = new AbortController();
  const { stallMs } = transfer.settings;
  /** Times the network alone, so that a slow disk does not pass for a stall. */
  const fromNetwork = async <Result>(step: Promise<Result>): Promise<Result> => {
    const timer = setTimeout(() => request.abort(), stallMs);
    try {
      return await step;
    } catch (error) {
      throw new TransientError(request.signal.aborted ? `no data for ${stallMs / 1000} s` : causeOf(error));
    } finally {
      clearTimeout(timer);
    }
  };
  try {
    let { size: doneBytes } = await file.stat();
    if (doneBytes > transfer.totalBytes) {
      await file.truncate(0);
      doneBytes = 0;
    }
    transfer.onProgress(doneBytes);
    if (doneBytes < transfer.totalBytes) {
      const headers = headersOf(transfer.settings, doneBytes);
      const response = await fromNetwork(fetch(transfer.url, { headers, signal: request.signal }));
      const startBytes = await startOf(response, file, doneBytes, transfer);
      const reader = response.body?.getReader();
      const read = async (): Promise<Uint8Array | undefined> =>
        reader && (await fromNetwork(reader.read())).value;
      await copy(read, file, startBytes, transfer);
    }
    await file.sync();
  } finally {
    request.abort();
    await file.close();
  }
}

/** fetch drops Authorization at a redirect to another origin, so the token never reaches the file host. */
function headersOf({ token }: HubSettings, doneBytes: number): Record<string, string> {
  return {
    // Ranges and lengths must count the file's own bytes.
    "accept-encoding": "identity",
    ...(doneBytes > 0 && { range: `bytes=${doneBytes}-` }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
}

/** Where in the file the response's body belongs. Throws if it has no place there. */
async function startOf(
  response: Response,
  file: FileHandle,
  doneBytes: number,
  transfer: Transfer,
): Promise<number> {
  const { status, headers } = response;
  if (status === 200) {
    const length = headers.has("content-encoding") ? null : headers.get("content-length");
    if (length !== null && Number(length) !== transfer.totalBytes) throw wrongSize(length, transfer);
    // The whole file, whether or not we asked for a range.
    await file.truncate(0);
    return 0;
  }
  if (status !== 206 && status !== 416) throw refusal(response, transfer.settings);
  const [, start, total] = /^bytes (\d+)-\d+\/(\d+)?/.exec(headers.get("content-range") ?? "") ?? [];
  if (total !== undefined && Number(total) !== transfer.totalBytes) throw wrongSize(total, transfer);
  if (Number(start) <= doneBytes) return Number(start);
  await file.truncate(0);
  throw new TransientError("the server did not send the range asked for");
}

async function copy(
  read: () => Promise<Uint8Array | undefined>,
  file: FileHandle,
  startBytes: number,
  transfer: Transfer,
): Promise<void> {
  let doneBytes = startBytes;
  for (let chunk = await read(); chunk; chunk = await read()) {
    if (doneBytes + chunk.length > transfer.totalBytes) {
      await file.truncate(0);
      throw wrongSize(`more than ${transfer.totalBytes}`, transfer);
    }
    // Writes name their position, so a second writer of the same file could only repeat the same bytes.
    for (let offset = 0; offset < chunk.length; ) {
      const { bytesWritten } = await file.write(chunk, offset, chunk.length - offset, doneBytes + offset);
      offset += bytesWritten;
    }
    doneBytes += chunk.length;
    transfer.onProgress(doneBytes);
  }
  if (doneBytes < transfer.totalBytes) {
    throw new TransientError(`it ended after ${doneBytes} of ${transfer.totalBytes} bytes`);
  }
}

function refusal({ status, headers }: Response, { token }: HubSettings): Error {
  if (status === 408 || status === 429 || status >= 500) {
    const retryAfterS = Math.min(Number(headers.get("retry-after")) || 0, MAX_RETRY_AFTER_S);
    return new TransientError(`HTTP ${status}`, retryAfterS * 1000);
  }
  const causes: Record<number, string> = {
    401: token
      ? "the hub refused HF_TOKEN"
      : "the repository is private or does not exist; set HF_TOKEN if private",
    403: "access is denied; if the model is gated, accept its terms on the hub and set HF_TOKEN",
    404: "the hub has no such repository, revision or file",
  };
  return new ModelDownloadError(`${causes[status] ?? "the hub refused the request"} (HTTP ${status})`);
}

function wrongSize(sentBytes: string, { totalBytes }: Transfer): Error {
  return new ModelDownloadError(`the server has ${sentBytes} bytes where the manifest says ${totalBytes}`);
}

/** fetch's own message is only "fetch failed". */
function causeOf(error: unknown): string {
  const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
  return cause?.message || cause?.code || message;
}
