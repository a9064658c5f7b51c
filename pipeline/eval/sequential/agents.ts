import type { Context } from "../../cli/context.ts";
import type { OpenAgents } from "./agent.ts";

export function agentsFor(_context: Context): OpenAgents {
  throw new Error("The agents of the sequential evaluation are not built yet");
}
