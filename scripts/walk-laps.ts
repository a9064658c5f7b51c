/**
 * Usage: node dist/scripts/walk-laps.js FOLDER [DETECTIONS.json [SEED]], with a folder of poses and depth.
 * Walks it ten times, and prints how the object memory grows. Detections are kept in the file, by frame name.
 */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { hasMoved, type Pose, plus, product, type Vec3 } from "../operators/locate/geometry.ts";
import { ObjectMap } from "../operators/locate/objects.ts";
import { shelvesInRam } from "../operators/locate/shelf.ts";
import type { Detection, Viewpoint } from "../operators/locate/viewpoint.ts";
import { median, range } from "../operators/maths.ts";
import { loadConfig } from "../pipeline/config/load.ts";
import type { Config } from "../pipeline/config/schema.ts";
import { InputError } from "../pipeline/errors.ts";
import { seededDraws } from "../pipeline/eval/sequential/seeded.ts";
import { startModels } from "../pipeline/inference/running-models.ts";
import { createLog } from "../pipeline/log.ts";
import { openWalk, type Walk } from "../pipeline/poses/walk.ts";

interface View {
  name: string;
  viewpoint: Viewpoint;
  detections: Detection[];
}

const LAPS: number = 10;
/** Each view's pose is out by up to this much, along and about each axis. */
const NOISE_M: number = 0.03;
const NOISE_DEG: number = 1;

async function detectionsOf(walk: Walk, config: Config, cache?: string): Promise<Map<string, Detection[]>> {
  const saved = cache && existsSync(cache) ? JSON.parse(readFileSync(cache, "utf8")) : {};
  const detections = new Map<string, Detection[]>(Object.entries(saved));
  const missing = walk.frames.filter(({ name }) => !detections.has(name));
  if (missing.length === 0) return detections;
  const models = await startModels(config.models, createLog("warn", false), true);
  try {
    for (const { name, image } of missing)
      detections.set(name, await models.detect(await image(config.capture.maxEdgePx), "deliberate"));
  } finally {
    models.stop();
    if (cache) writeFileSync(cache, JSON.stringify(Object.fromEntries(detections)));
  }
  return detections;
}

function atKeyframeSpacing(views: readonly View[], spatial: Config["spatial"]): View[] {
  let last: Pose | undefined;
  return views.filter(({ viewpoint: { pose } }) => {
    const isNew =
      !last || hasMoved(last, pose, { moveM: spatial.keyframeMoveM, turnDeg: spatial.keyframeTurnDeg });
    if (isNew) last = pose;
    return isNew;
  });
}

/** A quarter of the frames are left out first, so that the keyframes fall elsewhere. */
function variedLap(views: readonly View[], spatial: Config["spatial"], seed: unknown): View[] {
  const draw = seededDraws(seed);
  const upTo = (most: number): number => (draw(2001) / 1000 - 1) * most;
  const jolt = (most: number): Vec3 => [upTo(most), upTo(most), upTo(most)];
  const subset = views.filter(() => draw(4) > 0);
  return atKeyframeSpacing(subset, spatial).map((view) => {
    const { positionM, orientation } = view.viewpoint.pose;
    const halfTurn = jolt((NOISE_DEG * Math.PI) / 360);
    const pose = {
      positionM: plus(positionM, jolt(NOISE_M)),
      orientation: product(orientation, [...halfTurn, Math.sqrt(1 - Math.hypot(...halfTurn) ** 2)]),
    };
    return { ...view, viewpoint: { ...view.viewpoint, pose } };
  });
}

function report(title: string, laps: readonly View[][], { up }: Viewpoint): void {
  const map = new ObjectMap(shelvesInRam(), up);
  const addsMs: number[] = [];
  const rows = laps.map((views, lap) => {
    for (const { name, ...view } of views) {
      const startMs = performance.now();
      map.add({ ...view, keyframeId: `${lap}/${name}`, timeMs: 1000 * addsMs.length });
      addsMs.push(performance.now() - startMs);
    }
    const objects = map.objects();
    const confirmed = objects.filter(({ isConfirmed }) => isConfirmed).length;
    const gone = objects.filter(({ goneMs }) => goneMs !== null).length;
    return [views.length, objects.length, confirmed, gone, map.snapshots().length];
  });
  const growth = (column: number): string =>
    `${(100 * ((rows.at(-1)?.[column] as number) / (rows[0]?.[column] || 1) - 1)).toFixed(0)}%`;
  const table = [
    ["lap", "views", "objects", "confirmed", "gone", "snapshots"],
    ...rows.map((row, lap) => [lap + 1, ...row]),
    ["growth", "", growth(1), growth(2), "", growth(4)],
  ];
  console.log(`${title} (median add: ${median(addsMs).toFixed(1)} ms)`);
  for (const cells of table) console.log(cells.map((cell) => String(cell).padStart(10)).join(""));
}

const [folder, cache, seed = "1"]: string[] = process.argv.slice(2);
if (!folder) throw new InputError("usage: walk-laps.js FOLDER [DETECTIONS.json [SEED]]");
const config: Config = loadConfig(undefined, [], process.env);
const walk: Walk = await openWalk(folder, config.poses);
const detections: Map<string, Detection[]> = await detectionsOf(walk, config, cache);
const views: View[] = [];
for (const frame of walk.frames) {
  const viewpoint = await frame.viewpoint();
  if (viewpoint?.depth)
    views.push({ name: frame.name, viewpoint, detections: detections.get(frame.name) ?? [] });
}
if (!views[0]) throw new InputError(`${folder}: has no depth, so no object can be placed`);
const varied: View[][] = range(0, LAPS).map((lap) => variedLap(views, config.spatial, [seed, lap]));
report("Other frames on each lap, with pose noise", varied, views[0].viewpoint);
report("Identical laps", new Array(LAPS).fill(atKeyframeSpacing(views, config.spatial)), views[0].viewpoint);
