import { execFile, spawnSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, open, readdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { hostname, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { type DownloadProgress, fetchModelFiles, verifyFile } from "../../models/download.ts";
import { DamagedModelError, ModelDownloadError } from "../../models/errors.ts";

type Handler = (request: IncomingMessage, response: ServerResponse) => void;

const BODY = randomBytes(300_000);
const FILE = {
  path: "onnx/model #1.bin",
  bytes: BODY.length,
  sha256: createHash("sha256").update(BODY).digest("hex"),
};
const SOURCE = { repository: "maker/model", revision: "abc123", files: [FILE] };

let folder: string;
let path: string;
let progress: DownloadProgress[];

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), "lookback-download-"));
  path = join(folder, FILE.path);
  progress = [];
  for (const name of ["HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_DOWNLOAD_TIMEOUT"]) vi.stubEnv(name, undefined);
});

afterEach(async () => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  await rm(folder, { recursive: true });
});

const startOf = (request: IncomingMessage) => Number(/\d+/.exec(request.headers.range ?? "0"));

function writeHead(request: IncomingMessage, response: ServerResponse) {
  const start = startOf(request);
  response.writeHead(start > 0 ? 206 : 200, {
    "content-length": BODY.length - start,
    ...(start > 0 && { "content-range": `bytes ${start}-${BODY.length - 1}/${BODY.length}` }),
  });
  return start;
}

const whole: Handler = (request, response) => response.end(BODY.subarray(writeHead(request, response)));
const ignoringRange: Handler = (_, response) => response.end(BODY);
const status =
  (code: number): Handler =>
  (_, response) =>
    response.writeHead(code).end();

/** Serves as the hub. The handlers take a request each, and the last takes all the rest. */
async function hub(...handlers: Handler[]) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    handlers[Math.min(requests.push(request), handlers.length) - 1]!(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  vi.stubEnv("HF_ENDPOINT", `${url}/`);
  return { url, requests, close };
}

function fetchAll({ offline = false, file = FILE } = {}) {
  return fetchModelFiles({ ...SOURCE, files: [file] }, folder, {
    offline,
    onProgress: (p) => void progress.push(p),
  });
}

async function plant(suffix: string, content: Buffer | string) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path + suffix, content);
}

async function expectOnlyTheWholeFile() {
  expect((await readFile(path)).equals(BODY)).toBe(true);
  expect(await readdir(dirname(path))).toEqual(["model #1.bin"]);
}

describe("a download", () => {
  it("arrives with progress, and is not repeated", async () => {
    const { requests } = await hub(whole);
    await fetchAll();
    await fetchAll();
    await fetchAll({ offline: true });
    await expectOnlyTheWholeFile();
    expect(requests.map(({ url }) => url)).toEqual(["/maker/model/resolve/abc123/onnx/model%20%231.bin"]);
    expect(progress[0]?.doneBytes).toBe(0);
    expect(progress.at(-1)).toEqual({ file: FILE.path, doneBytes: FILE.bytes, totalBytes: FILE.bytes });
  });

  it("shows the token to the hub alone", async () => {
    vi.stubEnv("HF_TOKEN", "made-up\n");
    await plant(".partial", BODY.subarray(0, 10));
    const redirect =
      (location: string): Handler =>
      (_, response) =>
        response.writeHead(302, { location }).end();
    const fileHost = await hub(whole);
    const { requests } = await hub(redirect("/moved"), redirect(`${fileHost.url}/blob`));
    await fetchAll();
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer made-up",
      "Bearer made-up",
    ]);
    expect(fileHost.requests.map(({ headers }) => [headers.authorization, headers.range])).toEqual([
      [undefined, "bytes=10-"],
    ]);
  });

  it.each([
    ["a partial file", BODY.subarray(0, 1000), [whole], [1000]],
    ["a partial file, where Range is ignored", BODY.subarray(0, 1000), [ignoringRange], [1000]],
    ["a partial file, where Range is refused", BODY.subarray(0, 1000), [status(416), whole], [1000, 0]],
    ["a partial file of wrong bytes", Buffer.alloc(1000), [whole], [1000, 0]],
    ["a partial file that is too long", Buffer.alloc(400_000), [whole], [0]],
    ["a partial file that is complete", BODY, [whole], []],
    ["server errors", "", [status(503), status(429), whole], [0, 0, 0]],
  ])("gets past %s", async (_, partial, handlers, starts) => {
    await plant(".partial", partial);
    const { requests } = await hub(...handlers);
    await fetchAll();
    await expectOnlyTheWholeFile();
    expect(requests.map(startOf)).toEqual(starts);
  });

  it("resumes for as long as a stalling server gets it further", async () => {
    vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", "0.3");
    const { requests } = await hub((request, response) => {
      const start = writeHead(request, response);
      response.write(BODY.subarray(start, start + 50_000));
    });
    await fetchAll();
    await expectOnlyTheWholeFile();
    expect(requests.length).toBeGreaterThan(5);
  });

  it("resumes after the connection breaks", async () => {
    const { requests } = await hub(async (request, response) => {
      writeHead(request, response);
      response.write(BODY.subarray(0, 1000));
      await vi.waitUntil(() => progress.at(-1)?.doneBytes === 1000, 10_000);
      response.destroy();
    }, whole);
    await fetchAll();
    await expectOnlyTheWholeFile();
    expect(requests.map(startOf)).toEqual([0, 1000]);
  });

  it("replaces a damaged file, unless offline", async () => {
    const { requests } = await hub(whole);
    await expect(fetchAll({ offline: true })).rejects.toThrow(/is missing, .* offline mode is on/);
    await plant("", Buffer.alloc(FILE.bytes));
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    await expect(fetchAll()).rejects.toThrow(/is damaged: .* HF_HUB_OFFLINE is set/);
    expect(requests).toEqual([]);
    vi.stubEnv("HF_HUB_OFFLINE", "0");
    await fetchAll();
    await expectOnlyTheWholeFile();
  });
});

describe("a failure", () => {
  const chunked: Handler = (_, response) => response.write(BODY, () => response.end(BODY));
  const other =
    (bytes: number): Handler =>
    (_, response) =>
      response.end(Buffer.alloc(bytes));

  it.each([
    [/set HF_TOKEN if private \(HTTP 401\)/, status(401), 1],
    [/access is denied.*\(HTTP 403\)/, status(403), 1],
    [/no such repository, revision or file \(HTTP 404\)/, status(404), 1],
    [/the server has 12 bytes where the manifest says 300000/, other(12), 1],
    [/the server has more than 300000 bytes/, chunked, 1],
    [/the file received is damaged: its SHA-256/, other(FILE.bytes), 2],
  ])("reads %s", async (message, handler, attempts) => {
    const { requests } = await hub(handler);
    const fetching = fetchAll();
    await expect(fetching).rejects.toThrow(ModelDownloadError);
    await expect(fetching).rejects.toThrow(message);
    expect(requests).toHaveLength(attempts);
    expect(progress.every(({ doneBytes }) => doneBytes <= FILE.bytes)).toBe(true);
    await expect(stat(path)).rejects.toThrow("ENOENT");
  });

  it("without a network keeps the partial file", async () => {
    await plant(".partial", BODY.subarray(0, 1000));
    (await hub(whole)).close();
    await expect(fetchAll()).rejects.toThrow(/gave up after 5 attempts \(.*ECONNREFUSED.*check the network/);
    expect((await stat(`${path}.partial`)).size).toBe(1000);
  });

  it("names a full disk, before or during the download", async () => {
    const { requests } = await hub(whole);
    await expect(fetchAll({ file: { ...FILE, bytes: 2 ** 70 } })).rejects.toThrow(/too full: \d+ MB needed/);
    expect(requests).toEqual([]);

    const handle = await open(folder);
    await handle.close();
    const full = Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
    vi.spyOn(Object.getPrototypeOf(handle), "write").mockRejectedValue(full);
    await expect(fetchAll()).rejects.toThrow(`the disk that holds ${dirname(path)} is full`);
  });

  it.each([
    ["HF_ENDPOINT", "http://me:secret@127.0.0.1"],
    ["HF_TOKEN", "secret\nword"],
    ["HF_HUB_DOWNLOAD_TIMEOUT", "soon"],
  ])("names a malformed %s without quoting it", async (name, value) => {
    await hub(whole);
    vi.stubEnv(name, value);
    await expect(fetchAll()).rejects.toThrow(new RegExp(`^${name}: (?!.*secret)`));
  });

  it("refuses a path that leaves the folder", async () => {
    await hub(whole);
    await expect(fetchAll({ file: { ...FILE, path: "../model.bin" } })).rejects.toThrow(
      "is not a path inside",
    );
  });
});

describe("beside another process", () => {
  it("waits for the other's download and shows its progress", async () => {
    const { requests } = await hub(async (request, response) => {
      writeHead(request, response);
      response.write(BODY.subarray(0, 1000));
      await vi.waitUntil(() => progress.at(-1)?.doneBytes === 1000, 20_000);
      response.end(BODY.subarray(1000));
    });
    // Node 20 does not run TypeScript, so the child loads the module through Vite, as Vitest does.
    const script = `
      const { runnerImport } = await import("vite");
      const { module } = await runnerImport("./models/download.ts", { configFile: false });
      await module.fetchModelFiles(${JSON.stringify(SOURCE)}, process.argv[1], { onProgress() {} });`;
    const other = promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, folder]);
    await Promise.all([other, vi.waitUntil(() => requests.length > 0, 20_000).then(() => fetchAll())]);
    await expectOnlyTheWholeFile();
    expect(requests).toHaveLength(1);
  });

  it("takes over the lock of one that died here, or went silent elsewhere", async () => {
    await hub(whole);
    await plant(".lock", `${spawnSync("true").pid} ${hostname()}`);
    await fetchAll();
    await rm(path);
    await plant(".lock", "1 elsewhere");
    await utimes(`${path}.lock`, 0, 0);
    await fetchAll();
    await expectOnlyTheWholeFile();
  });
});

it("verifies a file, naming it and the cause", async () => {
  await expect(verifyFile(path, FILE)).rejects.toThrow(
    new DamagedModelError(`model file ${path} is missing`),
  );
  await expect(verifyFile(folder, FILE)).rejects.toThrow("is not a file");
  await plant("", BODY.subarray(1));
  await expect(verifyFile(path, FILE)).rejects.toThrow("is damaged: it has 299999 bytes, not 300000");
  await plant("", Buffer.alloc(FILE.bytes));
  await expect(verifyFile(path, FILE)).rejects.toThrow("is damaged: its SHA-256 is ");
  await plant("", BODY);
  await expect(verifyFile(path, FILE)).resolves.toBeUndefined();
});
