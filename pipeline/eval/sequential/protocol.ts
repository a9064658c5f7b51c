/** Each sequence twice: with the memory wiped before every question, and with it kept. */

import { isDeepStrictEqual } from "node:util";
import type { SpatialKind } from "../../../operators/locate/spatial-memory.ts";
import type { Agents } from "./agent.ts";
import { type Episode, type Explorer, runEpisode } from "./episode.ts";
import { type Grade, gradeOf } from "./grade.ts";
import type { Sequence } from "./sequences.ts";
import type { WalkQuestion } from "./walk-questions.ts";

export const MODES = ["episodic", "sequential"] as const;
export type Mode = (typeof MODES)[number];

/** One question of one sequence, in both modes. */
export interface Asking extends Record<Mode, Episode & Grade> {
  memory: SpatialKind;
  maxMoves: number;
  sequence: Sequence;
  question: WalkQuestion;
  /** From 1. */
  position: number;
}

/**
 * Latent tokens have no poses, so they cannot tell where they have been. A map has no pictures, so it must go
 * back to look, or it could never answer again once the graph is covered.
 */
const KEEPS_VISITED: Readonly<Record<SpatialKind, boolean>> = {
  objects: true,
  library: true,
  occupancy: false,
  latent: false,
};

export async function* askSequence(
  agents: Agents,
  memory: SpatialKind,
  sequence: Sequence,
  budgets: readonly number[],
): AsyncGenerator<Asking> {
  const { scene, start, questions } = sequence;
  const newExplorer = (): Explorer => ({ agent: agents.create(memory), visited: new Set() });
  // An episode that ended before its moves ran out would be the same with more.
  const ended = new Map<WalkQuestion, Episode>();
  for (const maxMoves of budgets.toSorted((a, b) => a - b)) {
    const lasting = newExplorer();
    for (const [place, question] of questions.entries()) {
      const episodic =
        ended.get(question) ?? (await runEpisode(scene.graph, newExplorer(), question, start, maxMoves));
      if (episodic.endedBy !== "no moves") ended.set(question, episodic);
      if (!KEEPS_VISITED[memory]) lasting.visited.clear();
      const sequential = await runEpisode(scene.graph, lasting, question, start, maxMoves);
      if (place === 0 && !isDeepStrictEqual(episodic, sequential))
        throw new Error(
          `Question 1 of ${sequence.name} differs between the modes for ${memory} at ${maxMoves} moves, so the agents are not deterministic or share a memory. Episodic: ${JSON.stringify(episodic)}. Sequential: ${JSON.stringify(sequential)}`,
        );
      const graded = (episode: Episode): Episode & Grade => ({
        ...episode,
        ...gradeOf(scene, question, episode.reply),
      });
      yield {
        memory,
        maxMoves,
        sequence,
        question,
        position: place + 1,
        episodic: graded(episodic),
        sequential: graded(sequential),
      };
    }
  }
}
