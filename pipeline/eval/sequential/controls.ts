/** What guessing gives, what a complete memory gives, and what a perfect explorer would pay. */
import type { SpatialKind } from "../../../operators/locate/spatial-memory.ts";
import type { Agents, Reply } from "./agent.ts";
import { askedOf, runEpisode } from "./episode.ts";
import { type Grade, gradeOf } from "./grade.ts";
import { routesFrom } from "./graph.ts";
import type { Scene } from "./scenes.ts";
import type { Sequence } from "./sequences.ts";
import type { WalkQuestion } from "./walk-questions.ts";

export interface ControlAnswer extends Grade {
  control: "blind" | SpatialKind;
  scene: string;
  id: string;
  answerable: boolean;
  prediction: string;
}

export async function* askBlind(agents: Agents, scene: Scene): AsyncGenerator<ControlAnswer> {
  for (const question of scene.questions)
    yield answerOf("blind", scene, question, await agents.blind(askedOf(question)));
}

/** The agent sees every node first, and then answers each question from the first node without moving. */
export async function* askPreloaded(
  agents: Agents,
  memory: SpatialKind,
  scene: Scene,
): AsyncGenerator<ControlAnswer> {
  const { graph, questions } = scene;
  const explorer = { agent: agents.create(memory), visited: new Set(graph.frames.keys()) };
  // An agent observes only with a target. This one is cleared before any answer.
  await explorer.agent.begin(askedOf(questions[0] as WalkQuestion));
  for (const node of explorer.visited) await explorer.agent.observe(node);
  for (const question of questions)
    yield answerOf(memory, scene, question, (await runEpisode(graph, explorer, question, 0, 0)).reply);
}

/** For each question that has evidence frames. Null if none of them is a node. */
export function pathsToEvidenceM({ scene: { graph, questions }, start }: Sequence): (number | null)[] {
  const routes = [...routesFrom(graph, start, () => true)];
  return questions
    .filter(({ evidenceFrames }) => evidenceFrames.length > 0)
    .map(
      ({ evidenceFrames }) =>
        routes.find(([node]) => evidenceFrames.includes(graph.frames[node]?.name as string))?.[1].lengthM ??
        null,
    );
}

function answerOf(
  control: ControlAnswer["control"],
  scene: Scene,
  question: WalkQuestion,
  reply: Reply,
): ControlAnswer {
  const { id, answer } = question;
  return {
    control,
    scene: scene.name,
    id,
    answerable: answer !== null,
    prediction: reply.answer,
    ...gradeOf(scene, question, reply),
  };
}
