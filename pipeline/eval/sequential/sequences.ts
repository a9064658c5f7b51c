import { range } from "../../../operators/maths.ts";
import type { Scene } from "./scenes.ts";
import { seededDraws } from "./seeded.ts";
import type { WalkQuestion } from "./walk-questions.ts";

/** One order of a scene's questions, and the node from which each is asked. */
export interface Sequence {
  name: string;
  scene: Scene;
  start: number;
  questions: WalkQuestion[];
}

export function sequencesOf(scene: Scene, count: number, seed: number): Sequence[] {
  return range(1, count + 1).map((number) => {
    const draw = seededDraws([seed, scene.name, number]);
    const start = draw(scene.graph.frames.length);
    // The published protocol asks in row order.
    const keepsOrder = scene.format === "published" && number === 1;
    const left = [...scene.questions];
    const questions = keepsOrder ? left : scene.questions.flatMap(() => left.splice(draw(left.length), 1));
    return { name: `${scene.name}-s${number}`, scene, start, questions };
  });
}
