/** One question: from the start, move by move, to an answer. */
import type { Vec3 } from "../../../operators/locate/geometry.ts";
import type { Agent, Asked, Opening, Reply } from "./agent.ts";
import { routesFrom, type WalkGraph } from "./graph.ts";

export interface Episode {
  reply: Reply;
  /** The opening chosen in each move. */
  moves: number[];
  pathM: number;
  endedBy: "stop rule" | "no openings" | "no moves";
}

/** An agent, and where it knows that it has been. */
export interface Explorer {
  agent: Agent;
  visited: Set<number>;
}

/** A copy, so that no label travels with it. */
export function askedOf({ question, choices }: Asked): Asked {
  return { question, choices: choices && [...choices] };
}

export async function runEpisode(
  graph: WalkGraph,
  { agent, visited }: Explorer,
  question: Asked,
  start: number,
  maxMoves: number,
): Promise<Episode> {
  const moves: number[] = [];
  let pathM = 0;
  await agent.begin(askedOf(question));
  visited.add(start);
  await agent.observe(start);
  for (;;) {
    const reply = await agent.tryAnswer();
    if (reply) return { reply, moves, pathM, endedBy: "stop rule" };
    const routes = routesFrom(graph, moves.at(-1) ?? start, (node) => visited.has(node));
    const openings = [...routes]
      .filter(([node]) => !visited.has(node))
      .map(
        ([node, { lengthM }]): Opening => ({
          node,
          positionM: graph.positionsM[node] as Vec3,
          travelM: lengthM,
        }),
      );
    if (openings.length === 0 || moves.length === maxMoves)
      return {
        reply: await agent.answer(),
        moves,
        pathM,
        endedBy: openings.length === 0 ? "no openings" : "no moves",
      };
    const chosen = await agent.choose(openings);
    const route = routes.get(chosen);
    if (!route || visited.has(chosen))
      throw new Error(`The agent chose node ${chosen}, which is not an opening`);
    for (const node of route.nodes) await agent.observe(node);
    visited.add(chosen);
    moves.push(chosen);
    pathM += route.lengthM;
  }
}
