import { loadConfig } from "../../pipeline/config/load.ts";
import { createLog } from "../../pipeline/log.ts";

/** Long enough to fetch and build the models on a fresh machine. */
export const MODEL_TIMEOUT_MS = 900_000;

export const quietLog = createLog("error", false);

/** Of the user's own settings only the place of the models counts, so that no test can touch their memory or broker. */
export const TEST_ENV: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^LOOKBACK_(?!MODELS_(CACHE|FOLDER)$)/.test(name)),
  ),
  LOOKBACK_CONFIG: "/dev/null",
  LOOKBACK_PROFILE: "test",
  LOOKBACK_MODELS_THREADS: process.env.TEST_MODEL_THREADS,
};

export function testConfig() {
  return loadConfig(undefined, [], TEST_ENV);
}
