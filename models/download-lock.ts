import { readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS: number = 200;
const HEARTBEAT_MS: number = 2000;
/** A lock not touched for this long has lost its holder. */
const STALE_MS: number = 20_000;

/**
 * Runs `work` while holding the lock file at `path`, and calls `onWait` while another process holds it.
 * Taking over a stale lock can race, so the lock saves double work and the checksum guards the result.
 */
export async function withDownloadLock(
  path: string,
  onWait: () => Promise<void>,
  work: () => Promise<void>,
): Promise<void> {
  while (!(await tryToLock(path))) {
    if (await isStale(path)) {
      await rm(path, { force: true });
    } else {
      await onWait();
      await sleep(POLL_MS);
    }
  }
  const heartbeat = setInterval(() => {
    const now = new Date();
    utimes(path, now, now).catch(() => {});
  }, HEARTBEAT_MS);
  try {
    await work();
  } finally {
    clearInterval(heartbeat);
    await rm(path, { force: true });
  }
}

async function tryToLock(path: string): Promise<boolean> {
  try {
    await writeFile(path, `${process.pid} ${hostname()}`, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

async function isStale(path: string): Promise<boolean> {
  try {
    // In either direction, because a device's clock may have been set since.
    if (Math.abs(Date.now() - (await stat(path)).mtimeMs) > STALE_MS) return true;
    const [pid, host] = (await readFile(path, "utf8")).split(" ");
    return host === hostname() && !isRunning(Number(pid));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  }
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
