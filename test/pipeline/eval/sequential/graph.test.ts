import { expect, test } from "vitest";
import { plus } from "../../../../operators/locate/geometry.ts";
import {
  figuresOfGraph,
  graphOf,
  MAX_NODES,
  routesFrom,
} from "../../../../pipeline/eval/sequential/graph.ts";
import { block, viewOf, walls } from "../../../support/room.ts";
import { corridor } from "./fixtures.ts";

function walkThrough(blocks, stops): any {
  const frames = stops.map(([x, y, towards = [1, 0, 0]], place) => {
    const { viewpoint } = viewOf(blocks, [x, y, 1.05], plus([x, y, 1.05], towards));
    return { name: `f${place}`, pose: viewpoint.pose, viewpoint: async () => viewpoint };
  });
  return { name: "room", warnings: [], frames };
}

/** Out along one side of y = 2.25, and back along the other. */
const HAIRPIN = [
  [1, 2.05, [0, 1, 0]],
  [2, 2.05],
  [3, 2.25],
  [2, 2.6],
  [1, 2.45],
];

test("a node is kept every 0.25 m or 30 degrees, and frames with no pose are passed over", async () => {
  const walk = walkThrough(walls(4, 4), [
    [1, 1],
    [1.2, 1],
    [1.3, 1],
    [1.3, 1, [1, 0.5, 0]],
    [1.3, 1, [1, 0.7, 0]],
    [3, 3],
  ]);
  walk.frames[5].pose = undefined;
  expect((await graphOf(walk)).frames.map(({ name }) => name)).toEqual(["f0", "f2", "f4"]);
});

test("near nodes are linked, unless a wall stands between them or there is no depth to tell", async () => {
  const open = await graphOf(walkThrough(walls(4, 4), HAIRPIN));
  expect(open.neighbours[0]).toEqual([1, 4]);
  expect(figuresOfGraph(open)).toEqual({ nodes: 5, edges: 5, lengthM: expect.closeTo(4.09, 2) });
  const partition = block([0, 2.24, 0], [2.2, 2.26, 3]);
  expect((await graphOf(walkThrough([...walls(4, 4), partition], HAIRPIN))).neighbours[0]).toEqual([1]);
  const blind = walkThrough(walls(4, 4), HAIRPIN);
  blind.frames[4].viewpoint = async () => undefined;
  expect((await graphOf(blind)).neighbours[0]).toEqual([1]);
});

test("a route is the shortest through known nodes", async () => {
  const graph = await graphOf(walkThrough(walls(4, 4), HAIRPIN));
  expect(routesFrom(graph, 0, () => true).get(3)?.nodes).toEqual([4, 3]);
  expect(routesFrom(graph, 0, (node) => node < 3).get(3)?.nodes).toEqual([1, 2, 3]);
  expect([...routesFrom(graph, 0, (node) => node === 0).keys()]).toEqual([0, 4, 1]);
});

test("a walk with no poses, or too many nodes, is refused", async () => {
  await expect(graphOf(corridor(0))).rejects.toThrow("no frame has a pose");
  await expect(graphOf(corridor(MAX_NODES + 1))).rejects.toThrow("the limit is 2000");
});
