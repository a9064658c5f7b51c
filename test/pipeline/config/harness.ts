import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadConfig } from "../../../pipeline/config/load.ts";
import { wantedStream } from "../../../pipeline/config/policy.ts";
import { tempFolder } from "../../support/fakes.ts";

export function saved(name: string, content: string | Buffer | object, folder = tempFolder()) {
  const path = join(folder, name);
  writeFileSync(
    path,
    typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return path;
}

/** What a command with these flags would ask of the stream. */
export function wanted({ config, policy, budget }: { config?: string; policy?: string; budget?: number }) {
  const flags = [
    { key: "stream.policy", flag: "--policy", text: policy },
    { key: "stream.budgetTokens", flag: "--budget-tokens", text: budget?.toString() },
  ];
  return wantedStream(loadConfig(config ?? saved("lookback.yaml", ""), flags, {}));
}
