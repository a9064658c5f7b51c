import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { lookingAt, plus } from "../../../../operators/locate/geometry.ts";
import { graphOf } from "../../../../pipeline/eval/sequential/graph.ts";
import { tempFolder } from "../../../support/fakes.ts";

export const NOT_FOUND = { found: false, answer: "Not seen.", choice: null, node: null, positionM: null };

export function saved(name, content, folder = tempFolder()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** Frames "f0", "f1"… a metre apart along x, with no depth. */
export function corridor(length): any {
  const frames = Array.from({ length }, (_, place) => ({
    name: `f${place}`,
    timeUs: place * 1e6,
    pose: lookingAt([place, 0, 1], plus([place, 0, 1], [1, 0, 0]), "z"),
    viewpoint: async () => undefined,
  }));
  return { name: "corridor", warnings: [], frames };
}

/** About the thing that is seen from one node alone. */
export function questionAt(node, more = {}): any {
  return {
    id: `at-${node}`,
    dimension: "spatial",
    question: `Where is thing ${node}?`,
    choices: ["Elsewhere", `At ${node}`],
    answer: `At ${node}`,
    accept: [],
    object: "thing",
    positionM: [node, 0, 1],
    radiusM: 0.2,
    evidenceFrames: [`f${node}`],
    ...more,
  };
}

export async function sceneOf(length, questions, format = "lookback"): Promise<any> {
  return { name: "corridor", labelled: "drawn", format, questions, graph: await graphOf(corridor(length)) };
}

/** Answers once it has seen the node that the question names, and goes to the nearest opening until then. */
export function seeker({ keepsPictures = true } = {}) {
  const seen = new Set();
  let target: number;
  const agent = {
    asked: [] as any[],
    observed: [] as number[],
    async begin(asked) {
      agent.asked.push(asked);
      target = Number(/\d+/.exec(asked.question)?.[0]);
      if (!keepsPictures) seen.clear();
    },
    async observe(node) {
      agent.observed.push(node);
      seen.add(node);
    },
    tryAnswer: async (): Promise<any> =>
      seen.has(target)
        ? { found: true, answer: `At ${target}`, choice: 1, node: target, positionM: [target, 0, 1] }
        : undefined,
    choose: async (openings) => openings[0].node,
    answer: async () => NOT_FOUND,
  };
  return agent;
}

export function seekers(): any {
  const agents = {
    disposed: false,
    create: (kind) => seeker({ keepsPictures: kind !== "occupancy" }),
    blind: async () => ({ ...NOT_FOUND, found: true, answer: "Elsewhere", choice: 0 }),
    [Symbol.asyncDispose]: async () => {
      agents.disposed = true;
    },
  };
  return agents;
}
