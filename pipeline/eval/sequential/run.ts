/** The whole sweep: every scene, memory, sequence and budget, and the controls. */
import type { SpatialKind } from "../../../operators/locate/spatial-memory.ts";
import { sum } from "../../../operators/maths.ts";
import type { OpenAgents } from "./agent.ts";
import { askBlind, askPreloaded, type ControlAnswer } from "./controls.ts";
import { type Asking, askSequence } from "./protocol.ts";
import type { Scene } from "./scenes.ts";
import { type Sequence, sequencesOf } from "./sequences.ts";

export interface Settings {
  memories: readonly SpatialKind[];
  /** The budgets. */
  moves: readonly number[];
  sequences: number;
  seed: number;
}

export interface Run {
  settings: Settings;
  scenes: readonly Scene[];
  sequences: Sequence[];
  askings: Asking[];
  controls: ControlAnswer[];
}

export interface RunOptions {
  cacheFolder: string | undefined;
  onProgress(label: string, done: number, total: number): void;
}

export async function runSweep(
  scenes: readonly Scene[],
  settings: Settings,
  openAgents: OpenAgents,
  { cacheFolder, onProgress }: RunOptions,
): Promise<Run> {
  const { memories, moves } = settings;
  const run: Run = { settings, scenes, sequences: [], askings: [], controls: [] };
  const rounds = 1 + memories.length * (1 + settings.sequences * moves.length);
  const total = rounds * sum(scenes.map(({ questions }) => questions.length));
  const gather = async <Item>(label: string, items: AsyncIterable<Item>, into: Item[]): Promise<void> => {
    const show = (): void => onProgress(label, run.askings.length + run.controls.length, total);
    show();
    for await (const item of items) {
      into.push(item);
      show();
    }
  };
  for (const scene of scenes) {
    const sequences = sequencesOf(scene, settings.sequences, settings.seed);
    run.sequences.push(...sequences);
    await using agents = await openAgents(scene.graph.frames, { cacheFolder });
    await gather(`${scene.name}, blind`, askBlind(agents, scene), run.controls);
    for (const memory of memories) {
      await gather(`${scene.name}, ${memory}, preloaded`, askPreloaded(agents, memory, scene), run.controls);
      for (const sequence of sequences)
        await gather(
          `${sequence.name}, ${memory}`,
          askSequence(agents, memory, sequence, moves),
          run.askings,
        );
    }
  }
  return run;
}
