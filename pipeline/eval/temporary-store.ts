import { rmSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A folder that is removed when the process ends. */
export async function temporaryStore(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "lookback-eval-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
