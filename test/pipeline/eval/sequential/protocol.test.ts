import { expect, test } from "vitest";
import { pathsToEvidenceM } from "../../../../pipeline/eval/sequential/controls.ts";
import { runEpisode } from "../../../../pipeline/eval/sequential/episode.ts";
import { gradeOf } from "../../../../pipeline/eval/sequential/grade.ts";
import { askSequence } from "../../../../pipeline/eval/sequential/protocol.ts";
import { sequencesOf } from "../../../../pipeline/eval/sequential/sequences.ts";
import { NOT_FOUND, questionAt, sceneOf, seeker, seekers } from "./fixtures.ts";

async function ask(memory, nodes, budgets, agents = seekers()) {
  const scene = await sceneOf(
    6,
    nodes.map((node) => questionAt(node)),
  );
  const askings: any[] = [];
  const sequence = { name: "s1", scene, start: 0, questions: scene.questions };
  for await (const asking of askSequence(agents, memory, sequence, budgets)) askings.push(asking);
  return askings;
}

const brief = (askings, mode) => askings.map(({ [mode]: { score, pathM } }) => [score, pathM]);

test("a move pays the known path and observes along it, and the agent gets no label", async () => {
  const { graph } = await sceneOf(5, []);
  const agent = seeker();
  const offered: any[] = [];
  agent.choose = async (openings) => {
    offered.push(openings.map(({ node, travelM }) => [node, travelM]));
    return openings.at(-1).node;
  };
  const episode = await runEpisode(graph, { agent, visited: new Set() }, questionAt(4), 2, 10);
  expect(episode).toMatchObject({ moves: [3, 1, 4], pathM: 6, endedBy: "stop rule" });
  expect(offered[1]).toEqual([
    [4, 1],
    [1, 2],
  ]);
  expect(agent.observed).toEqual([2, 3, 2, 1, 2, 3, 4]);
  expect(agent.asked).toEqual([{ question: "Where is thing 4?", choices: ["Elsewhere", "At 4"] }]);
});

test("a choice that is not an opening is a fault", async () => {
  const { graph } = await sceneOf(5, []);
  for (const node of [0, 3]) {
    const agent = { ...seeker(), choose: async () => node };
    await expect(runEpisode(graph, { agent, visited: new Set() }, questionAt(4), 0, 9)).rejects.toThrow(
      "not an opening",
    );
  }
});

test("a kept memory answers for free and explores on from the start, and a failure pays its path", async () => {
  const askings = await ask("objects", [2, 1, 4], [2]);
  expect(brief(askings, "episodic")).toEqual([
    [5, 2],
    [5, 1],
    [1, 2],
  ]);
  expect(brief(askings, "sequential")).toEqual([
    [5, 2],
    [5, 0],
    [5, 4],
  ]);
});

test("a memory with no pictures or no poses may go back to where it has been", async () => {
  expect(brief(await ask("occupancy", [5, 2], [9]), "sequential")).toEqual([
    [5, 5],
    [5, 2],
  ]);
  const pathsOf = async (memory) =>
    brief(await ask(memory, [5, 2, 99], [9]), "sequential").map(([, pathM]) => pathM);
  expect(await pathsOf("latent")).toEqual([5, 0, 5]);
  expect(await pathsOf("library")).toEqual([5, 0, 0]);
});

test("a sweep gives what each budget gives alone, and does not repeat episodes that ended", async () => {
  const agents = seekers();
  let created = 0;
  const counting = { create: (kind) => ++created && agents.create(kind) };
  const alone = await Promise.all([1, 3, 9].map((moves) => ask("objects", [3, 1, 99], [moves])));
  const episodes = (askings) => askings.map(({ episodic, sequential }) => [episodic, sequential]);
  expect(episodes(await ask("objects", [3, 1, 99], [9, 1, 3], counting))).toEqual(episodes(alone.flat()));
  expect(created).toBe(3 + (3 + 2 + 1));
});

test("agents that share a memory are caught at question 1", async () => {
  const shared = seeker();
  await expect(ask("objects", [2], [5], { create: () => shared })).rejects.toThrow(
    "Question 1 of s1 differs between the modes",
  );
});

test("a score of 5 needs the answer and the frame", async () => {
  const scene = await sceneOf(3, []);
  const right: any = { found: true, answer: "by the sofas", choice: 1, node: 1, positionM: [1, 0.7, 1] };
  const grade = (reply, labels = {}) => gradeOf(scene, questionAt(1, labels), { ...right, ...reply });
  expect(grade({})).toEqual({
    score: 5,
    answerRight: true,
    citedFrame: "f1",
    position: { errorM: 0.7, right: true },
  });
  expect(grade({ node: 2, positionM: [1, 0.8, 1] })).toMatchObject({
    score: 1,
    answerRight: true,
    position: { right: false },
  });
  expect([{ node: null }, { choice: 0 }, NOT_FOUND].map((reply) => grade(reply).score)).toEqual([1, 1, 1]);
  expect([NOT_FOUND, {}].map((reply) => grade(reply, { answer: null }).score)).toEqual([5, 1]);
  expect([["sofa"], ["desk"]].map((accept) => grade({}, { choices: undefined, accept }).score)).toEqual([
    5, 1,
  ]);
});

test.each([
  ["On the red chairs", "A chair, which is red.", 5],
  ["On the red chairs", "On a blue chair", 1],
  ["off", "It is off.", 5],
  ["off", "In the office", 1],
])("the reference %j scores %j %i", async (answer, prediction, score) => {
  const question = questionAt(1, { answer, choices: undefined, evidenceFrames: [] });
  const reply = { ...NOT_FOUND, found: true, answer: prediction };
  expect(gradeOf(await sceneOf(2, [], "published"), question, reply).score).toBe(score);
});

test("orders and starts follow the seed, and a CSV's first sequence keeps its rows' order", async () => {
  const questions = [0, 1, 2, 3, 4, 5, 6, 7].map((node) => questionAt(node));
  const scene = await sceneOf(30, questions);
  const plan = (seed) =>
    sequencesOf(scene, 5, seed).map((each) => [each.start, each.questions.map(({ id }) => id).join()]);
  expect(plan(1)).toEqual(plan(1));
  expect(new Set([...plan(1), ...plan(2)].map(([, order]) => order)).size).toBe(10);
  expect(new Set(plan(1).map(([start]) => start)).size).toBeGreaterThan(2);
  for (const each of sequencesOf(scene, 5, 1)) expect(new Set(each.questions)).toEqual(new Set(questions));
  expect(sequencesOf({ ...scene, format: "published" }, 1, 1)[0]?.questions).toEqual(questions);
});

test("the shortest path goes to the nearest evidence that is a node", async () => {
  const labels = [["f0", "f4"], ["between"], []].map((evidenceFrames) => questionAt(0, { evidenceFrames }));
  expect(pathsToEvidenceM({ scene: await sceneOf(6, labels), start: 3 } as any)).toEqual([1, null]);
});
