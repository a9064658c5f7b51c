/** The observation library, adapted from MemoryEQA: a view is filed under its whole picture's vector, and replaces its like. */
import { dot } from "../maths.ts";
import { type PackedRows, packRows, unpackRows } from "../packed-rows.ts";
import { distanceM, type Pose, turnDeg } from "./geometry.ts";
import type { Shelf, Shelves } from "./shelf.ts";
import type { Observation, RememberedView, SpatialMemory } from "./spatial-memory.ts";

interface Entry {
  keyframeId: string;
  timeMs: number;
  pose: Pose;
  look: PackedRows;
}

export const MAX_LIBRARY_VIEWS: number = 2048;
/** The mean of two likenesses: of the pictures, and of the poses. */
const SAME_VIEW: number = 0.8;

export class Library implements SpatialMemory {
  private readonly entries: Shelf<Entry>;

  constructor(shelves: Shelves) {
    this.entries = shelves("library.views");
  }

  add({ keyframeId, timeMs, viewpoint: { pose }, looks: [look] }: Observation): void {
    if (!look) return;
    const isSame = (entry: Entry): boolean => {
      const turnRad = (turnDeg(pose, entry.pose) * Math.PI) / 180;
      const byPose = Math.exp(-distanceM(pose.positionM, entry.pose.positionM) - turnRad);
      // No picture can make up for less, so most entries are never unpacked.
      return (
        byPose > 2 * SAME_VIEW - 1 &&
        (byPose + dot(look, unpackRows(entry.look)[0] as Float32Array)) / 2 > SAME_VIEW
      );
    };
    let kept = 0;
    for (const entry of [...this.entries.values()].sort((a, b) => b.timeMs - a.timeMs))
      if (isSame(entry) || ++kept >= MAX_LIBRARY_VIEWS) this.entries.delete(entry.keyframeId);
    this.entries.set(keyframeId, { keyframeId, timeMs, pose, look: packRows([look]) });
  }

  views(): RememberedView[] {
    return [...this.entries.values()].map(({ keyframeId, timeMs, look }) => ({
      keyframeId,
      timeMs,
      looks: unpackRows(look),
    }));
  }
}
