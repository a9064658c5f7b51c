/** What the sequential protocol needs of a memory. A node is an index into the graph's frames. */

import type { Vec3 } from "../../../operators/locate/geometry.ts";
import type { SpatialKind } from "../../../operators/locate/spatial-memory.ts";
import type { WalkFrame } from "../../poses/walk.ts";

/** Nothing else of a question may reach an agent. */
export interface Asked {
  question: string;
  choices?: readonly string[] | undefined;
}

export interface Reply {
  found: boolean;
  answer: string;
  choice: number | null;
  /** The cited frame. */
  node: number | null;
  positionM: Vec3 | null;
}

/** An unvisited neighbour of a visited node. */
export interface Opening {
  node: number;
  positionM: Vec3;
  /** By the shortest known path from where the agent stands. */
  travelM: number;
}

/** The same calls must give the same replies. */
export interface Agent {
  /** Clears the target. The memory stays. */
  begin(asked: Asked): Promise<void>;
  /** The agent now stands at this node, which it may have observed before. */
  observe(node: number): Promise<void>;
  /** The stop rule: undefined to go on. */
  tryAnswer(): Promise<Reply | undefined>;
  /** The explorer: gives one opening's node. There is at least one, and the nearest comes first. */
  choose(openings: readonly Opening[]): Promise<number>;
  /** Out of moves or openings. */
  answer(): Promise<Reply>;
}

export interface Agents extends AsyncDisposable {
  /** With an empty memory. */
  create(kind: SpatialKind): Agent;
  blind(asked: Asked): Promise<Reply>;
}

/** Every one of the nodes has a pose. */
export type OpenAgents = (
  nodes: readonly WalkFrame[],
  options: { cacheFolder: string | undefined },
) => Promise<Agents>;
