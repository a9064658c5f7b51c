import { VIEWS } from "../describe/views.ts";
import type { Box } from "./viewpoint.ts";

const TILE = { width: 0.44, height: 0.6, lefts: [0, 0.28, 0.56], tops: [0, 0.4] } as const;

/** The parts of a mapped keyframe that have search vectors: its usual views, then overlapping tiles. The order is stored. */
export const REGIONS: readonly Box[] = [
  ...VIEWS,
  ...TILE.tops.flatMap((top) =>
    TILE.lefts.map((left): Box => [left, top, left + TILE.width, top + TILE.height]),
  ),
];
