import { resolve } from "node:path";
import { isFolder, openWalk, type Walk } from "../poses/walk.ts";
import type { Context } from "./context.ts";

/** Opens those of the names that are folders, and gives their warnings before the models take time to load. */
export async function openFolders(
  names: readonly string[],
  { config, log }: Context,
): Promise<Map<string, Walk>> {
  const walks = new Map<string, Walk>();
  for (const name of new Set(names.filter(isFolder))) walks.set(name, await openWalk(name, config.poses));
  for (const walk of walks.values()) for (const warning of walk.warnings) log.warn(warning);
  if (new Set([...walks.keys()].map((name) => resolve(name))).size > 1)
    log.warn(
      `all the folders go on one map, "${config.poses.frame}". If their poses have different origins, give them one at a time, each with its own --frame`,
    );
  return walks;
}
