import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, CommanderError } from "commander";
import { DamagedModelError } from "../../models/errors.ts";
import { InputError, messageOf } from "../errors.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import { addAskCommand } from "./ask.ts";
import { addBenchCommand } from "./bench.ts";
import { addEvalCommand } from "./eval.ts";
import { addImportCommand } from "./import.ts";
import { addIngestCommand } from "./ingest.ts";
import { addMapCommand } from "./map.ts";
import { addModelsCommand } from "./models.ts";
import { addPoliciesCommand } from "./policies.ts";
import { addRunCommand } from "./run.ts";
import { handleSignals } from "./signals.ts";
import { addStatusCommand } from "./status.ts";
import { addTimelineCommand } from "./timeline.ts";

const EXIT_FAILED: number = 1;
const EXIT_BAD_INPUT: number = 2;

function createProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  const program = new Command("lookback").description(description).version(version).exitOverride();
  const commands = [
    addRunCommand,
    addIngestCommand,
    addImportCommand,
    addAskCommand,
    addTimelineCommand,
    addMapCommand,
    addStatusCommand,
    addModelsCommand,
    addPoliciesCommand,
    addEvalCommand,
    addBenchCommand,
  ];
  for (const addCommand of commands) addCommand(program);
  return program;
}

async function main(): Promise<number> {
  try {
    await createProgram().parseAsync();
    return 0;
  } catch (error) {
    // Commander has printed its own message.
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_BAD_INPUT;
    process.stderr.write(`lookback: ${messageOf(error)}\n`);
    return error instanceof InputError || error instanceof DamagedModelError ? EXIT_BAD_INPUT : EXIT_FAILED;
  }
}

handleSignals();
// A reader that leaves, as `head` does, is no reason to stop remembering.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}
process.exitCode = await main();
