/** A drawn room of upright blocks, z up with the floor at 0, as a posed depth camera sees it. */
import { lookingAt, minus } from "../../operators/locate/geometry.ts";
import { pointAt } from "../../operators/locate/viewpoint.ts";

export const LENS = { fx: 0.8, fy: 1.2, cx: 0.5, cy: 0.5 };

/** Only a block with a label is detected. */
export function block(min, max, label = undefined, colour = [150, 150, 150]) {
  return { min, max, label, colour };
}

/** The floor and four walls, from the origin. */
export function walls(widthM, lengthM) {
  return [
    block([-1, -1, -1], [widthM + 1, lengthM + 1, 0], undefined, [110, 100, 90]),
    block([-1, -1, 0], [0, lengthM + 1, 3]),
    block([widthM, -1, 0], [widthM + 1, lengthM + 1, 3]),
    block([-1, -1, 0], [widthM + 1, 0, 3]),
    block([-1, lengthM, 0], [widthM + 1, lengthM + 1, 3]),
  ];
}

function hitDepthM({ min, max }, from, direction) {
  let [near, far] = [0, Number.POSITIVE_INFINITY];
  for (let axis = 0; axis < 3; axis++) {
    const a = (min[axis] - from[axis]) / direction[axis];
    const b = (max[axis] - from[axis]) / direction[axis];
    near = Math.max(near, Math.min(a, b));
    far = Math.min(far, Math.max(a, b));
  }
  return near > 0 && near <= far ? near : Number.POSITIVE_INFINITY;
}

/** Gives the viewpoint, the picture, and what a perfect detector would find in it. */
export function viewOf(blocks, fromM, targetM, width = 96, height = 64) {
  const pose = lookingAt(fromM, targetM, "z");
  const millimetres = new Uint16Array(width * height);
  const data = new Uint8Array(width * height * 3);
  const boxes = new Map();
  for (let at = 0; at < width * height; at++) {
    const [column, row] = [at % width, Math.floor(at / width)];
    const pixel = { u: (column + 0.5) / width, v: (row + 0.5) / height, depthM: 1 };
    const direction = minus(pointAt(pose, LENS, pixel), fromM);
    const depthsM = blocks.map((each) => hitDepthM(each, fromM, direction));
    const depthM = Math.min(...depthsM);
    if (depthM > 60) continue;
    const hit = blocks[depthsM.indexOf(depthM)];
    millimetres[at] = Math.round(depthM * 1000);
    data.set(hit.colour, at * 3);
    if (!hit.label) continue;
    const [left, top, right, bottom] = boxes.get(hit) ?? [1, 1, 0, 0];
    boxes.set(hit, [
      Math.min(left, column / width),
      Math.min(top, row / height),
      Math.max(right, (column + 1) / width),
      Math.max(bottom, (row + 1) / height),
    ]);
  }
  return {
    viewpoint: { frame: "map", up: "z", pose, lens: LENS, depth: { width, height, millimetres } },
    image: { width, height, data },
    detections: [...boxes].map(([{ label }, box]) => ({ label, confidence: 0.95, box })),
  };
}
