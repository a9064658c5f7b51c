/** Times the same policy step in PyTorch, on the layer-0 keys and values that the native cache holds. */
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import type { StreamCache } from "../../native/index.ts";
import type { Policy } from "../../operators/retain/policy.ts";
import { InputError } from "../errors.ts";
import { PACKAGE_ROOT } from "../package-root.ts";

const timesSchema = z.object({ gatherMs: z.number(), inPlaceMs: z.number() });
/** With the survivors gathered into new tensors, as is usual, and with holes filled in place, as ours are. */
export type PeerTimes = z.output<typeof timesSchema>;

export interface PeerJob {
  policy: Policy;
  layers: number;
  kvHeads: number;
  headDim: number;
  /** How many tokens a frame adds, and so how many a step removes. */
  frameTokens: number;
  threads: number;
}

const SCRIPT: string = join(PACKAGE_ROOT, "scripts/policy-peer.py");

export async function timePeer(python: string, job: PeerJob, cache: StreamCache): Promise<PeerTimes> {
  const folder = await mkdtemp(join(tmpdir(), "lookback-peer-"));
  try {
    const { slots, frames } = cache.held(0, 0);
    const regions = new Map(cache.frames().map(({ frame, region }) => [frame, region]));
    const held = {
      tokens: cache.tokens,
      slots: [...slots],
      frames: [...frames],
      isMutable: Array.from(frames, (frame) => regions.get(frame) === "mutable"),
    };
    await writeFile(join(folder, "job.json"), JSON.stringify({ ...job, ...held }));
    await writeFile(join(folder, "keys"), cache.keys(0));
    await writeFile(join(folder, "values"), cache.values(0));
    const { stdout } = await promisify(execFile)(python, [SCRIPT, folder]).catch((error) => {
      const cause = `${error.stderr || error.message}`.trim().split("\n").at(-1);
      throw new InputError(`--peer: ${python} could not run the step in PyTorch: ${cause}`);
    });
    return timesSchema.parse(JSON.parse(stdout));
  } finally {
    await rm(folder, { recursive: true });
  }
}
