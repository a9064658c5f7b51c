import type { Command } from "commander";
import { DEFAULT_POLICY, PRESETS } from "../../operators/retain/presets.ts";
import { addCommonOptions, contextOf } from "./context.ts";
import { printJson, printTable } from "./output.ts";

export function addPoliciesCommand(program: Command): void {
  const command = program.command("policies").description("list the stream memory's policies");
  addCommonOptions(command, []).action(() => {
    if (contextOf(command).json) {
      for (const preset of PRESETS) printJson({ ...preset, default: preset.name === DEFAULT_POLICY });
      return;
    }
    const cells = PRESETS.map(({ name, row, after, summary }) => [
      name === DEFAULT_POLICY ? `${name} (default)` : name,
      `${row ?? "-"}`,
      after ?? "-",
      summary,
    ]);
    printTable([["Policy", "EgoStream row", "Adapts", "What it does"], ...cells]);
  });
}
