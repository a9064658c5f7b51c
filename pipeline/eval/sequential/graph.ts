/** A recorded walk as places to stand, and the ways between them. */
import {
  distanceM,
  hasMoved,
  type Motion,
  minus,
  type Pose,
  plus,
  times,
  type Vec3,
} from "../../../operators/locate/geometry.ts";
import { hasDepth, pointAt, readingsIn, WHOLE_PICTURE } from "../../../operators/locate/viewpoint.ts";
import { range, sum } from "../../../operators/maths.ts";
import { InputError } from "../../errors.ts";
import type { Walk, WalkFrame } from "../../poses/walk.ts";

export interface WalkGraph {
  /** By node. */
  frames: WalkFrame[];
  positionsM: Vec3[];
  neighbours: number[][];
}

export interface GraphFigures {
  nodes: number;
  edges: number;
  /** From the first node to the last, through them all. */
  lengthM: number;
}

export interface Route {
  /** Without the node that it starts from. */
  nodes: number[];
  lengthM: number;
}

type Link = readonly [number, number];

export const MAX_NODES: number = 2000;
const NODE_EVERY: Motion = { moveM: 0.25, turnDeg: 30 };
const SHORTCUT_M: number = 0.5;
const CELL_M: number = 0.1;
/** Fewer may be the stray readings at an object's edge. */
const OBSTACLE_READINGS: number = 3;
const READING_STEP_PX: number = 2;

export async function graphOf(walk: Walk): Promise<WalkGraph> {
  const frames = spacedFrames(walk);
  const positionsM = frames.map(({ pose }) => pose.positionM);
  const near = positionsM.flatMap((positionM, to) =>
    range(0, Math.max(0, to - 1))
      .filter((from) => distanceM(positionsM[from] as Vec3, positionM) <= SHORTCUT_M)
      .map((from): Link => [from, to]),
  );
  const walked = range(1, frames.length).map((to): Link => [to - 1, to]);
  const neighbours = frames.map((): number[] => []);
  for (const [from, to] of [...walked, ...(await clearOf(near, frames, positionsM))]) {
    neighbours[from]?.push(to);
    neighbours[to]?.push(from);
  }
  return { frames, positionsM, neighbours };
}

export function figuresOfGraph(graph: WalkGraph): GraphFigures {
  const nodes = graph.frames.length;
  return {
    nodes,
    edges: sum(graph.neighbours.map(({ length }) => length)) / 2,
    lengthM: sum(range(1, nodes).map((node) => edgeM(graph, node - 1, node))),
  };
}

/** Dijkstra's, nearest first. A route may end at any node, but passes only through those that are known. */
export function routesFrom(
  graph: WalkGraph,
  start: number,
  isKnown: (node: number) => boolean,
): Map<number, Route> {
  const settled = new Map<number, Route>();
  const reached = new Map<number, Route>([[start, { nodes: [], lengthM: 0 }]]);
  while (reached.size > 0) {
    const [node, route] = [...reached].reduce((a, b) => (b[1].lengthM < a[1].lengthM ? b : a));
    reached.delete(node);
    settled.set(node, route);
    if (!isKnown(node)) continue;
    for (const next of graph.neighbours[node] as number[]) {
      if (settled.has(next)) continue;
      const lengthM = route.lengthM + edgeM(graph, node, next);
      if (lengthM < (reached.get(next)?.lengthM ?? Number.POSITIVE_INFINITY))
        reached.set(next, { nodes: [...route.nodes, next], lengthM });
    }
  }
  return settled;
}

function edgeM({ positionsM }: WalkGraph, from: number, to: number): number {
  return distanceM(positionsM[from] as Vec3, positionsM[to] as Vec3);
}

function spacedFrames({ name, frames }: Walk): (WalkFrame & { pose: Pose })[] {
  const kept: (WalkFrame & { pose: Pose })[] = [];
  for (const frame of frames.filter((each): each is WalkFrame & { pose: Pose } => each.pose !== undefined)) {
    const last = kept.at(-1)?.pose;
    if (!last || hasMoved(last, frame.pose, NODE_EVERY)) kept.push(frame);
  }
  if (kept.length === 0) throw new InputError(`${name}: no frame has a pose`);
  if (kept.length > MAX_NODES)
    throw new InputError(
      `${name}: it makes ${kept.length} nodes, and the limit is ${MAX_NODES}; use part of the walk`,
    );
  return kept;
}

/** The links that have depth at both ends, and pass through no surface that any node saw. */
async function clearOf(
  links: readonly Link[],
  frames: readonly WalkFrame[],
  positionsM: readonly Vec3[],
): Promise<Link[]> {
  const cellsOf = ([from, to]: Link): string[] =>
    cellsBetween(positionsM[from] as Vec3, positionsM[to] as Vec3);
  const readings = new Map<string, number>();
  for (const link of links) for (const cell of cellsOf(link)) readings.set(cell, 0);
  const withDepth = new Set<number>();
  for (const [node, frame] of frames.entries()) {
    const viewpoint = await frame.viewpoint();
    if (!viewpoint || !hasDepth(viewpoint)) continue;
    withDepth.add(node);
    for (const pixel of readingsIn(viewpoint.depth, WHOLE_PICTURE, READING_STEP_PX)) {
      const cell = cellOf(pointAt(viewpoint.pose, viewpoint.lens, pixel));
      const count = readings.get(cell);
      if (count !== undefined) readings.set(cell, count + 1);
    }
  }
  return links.filter(
    (link) =>
      link.every((node) => withDepth.has(node)) &&
      cellsOf(link).every((cell) => (readings.get(cell) as number) < OBSTACLE_READINGS),
  );
}

function cellOf(pointM: Vec3): string {
  return pointM.map((metres) => Math.floor(metres / CELL_M)).join();
}

function cellsBetween(fromM: Vec3, toM: Vec3): string[] {
  const steps = Math.ceil((2 * SHORTCUT_M) / CELL_M);
  return range(0, steps + 1).map((step) => cellOf(plus(fromM, times(minus(toM, fromM), step / steps))));
}
