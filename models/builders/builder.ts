import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { DamagedModelError } from "../errors.ts";
import type { Precision, Role } from "../manifest.ts";
import { Graph } from "../onnx/graph.ts";

export interface BuildJob {
  /** Holds the model's files as its authors published them. */
  sourceFolder: string;
  outputFolder: string;
  precision: Precision;
  role: Role;
}

export interface ImageBuildJob extends BuildJob {
  /** The side of the square picture that the model will be given. */
  imagePx: number;
}

export function writeGraph(job: BuildJob, name: string, build: (graph: Graph) => void): void {
  const graph = new Graph(join(job.outputFolder, name), job.precision);
  build(graph);
  graph.save();
}

export function readConfig<Config>(folder: string, schema: z.ZodType<Config>): Config {
  const path = join(folder, "config.json");
  const config = schema.safeParse(JSON.parse(readFileSync(path, "utf8")));
  if (!config.success)
    throw new DamagedModelError(
      `${path} is not a config that Lookback knows: ${z.prettifyError(config.error)}`,
    );
  return config.data;
}
