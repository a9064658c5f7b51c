/** Gives the stream its settings, models and store. */
import type { Logger } from "pino";
import { DEFAULT_BUDGET_TOKENS, DEFAULT_POLICY } from "../operators/retain/presets.ts";
import { StreamKeeper } from "../operators/retain/stream-keeper.ts";
import { resolvePolicy, wantedStream } from "./config/policy.ts";
import type { Config } from "./config/schema.ts";
import { modelStamps } from "./inference/manifests.ts";
import type { RunningModels } from "./inference/running-models.ts";
import type { StoreReader } from "./store/reader.ts";
import { openScratchShelf } from "./store/stream-store.ts";
import { StoreWriter } from "./store/writer.ts";

export function streamKeeperFor(
  config: Config,
  log: Logger,
  memory: StoreReader,
  models: RunningModels,
): StreamKeeper | undefined {
  const { enabled, saveEveryFrames, maxBacklogFrames } = config.stream;
  if (!enabled) return undefined;
  const precision = models.reports.find(({ role }) => role === "vlm")?.precision;
  return new StreamKeeper({
    memory,
    writer: memory instanceof StoreWriter ? memory : undefined,
    models,
    model: `${modelStamps(config.models).vlm.fingerprint} ${precision}`,
    storage: memory.streamStore(),
    openScratchShelf,
    wanted: wantedStream(config),
    defaults: { policy: resolvePolicy(DEFAULT_POLICY).policy, budgetTokens: DEFAULT_BUDGET_TOKENS },
    saveEveryFrames,
    maxBacklogFrames,
    warn: (message: string): void => log.warn(message),
  });
}
