/** The observation library, adapted from MemoryEQA: a view is filed under its whole picture's vector, and replaces its like. */
import { dotsWith, type PackedRows, packRows } from "../packed-rows.ts";
import { distanceM, type Pose, turnDeg } from "./geometry.ts";
import type { Shelf, Shelves } from "./shelf.ts";
import type { Observation, RememberedView, SpatialMemory } from "./spatial-memory.ts";

interface Entry {
  keyframeId: string;
  timeMs: number;
  pose: Pose;
  looks: PackedRows;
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
      // No picture can make up for less, so most are never compared.
      return (
        byPose > 2 * SAME_VIEW - 1 && (byPose + (dotsWith(entry.looks, look)[0] as number)) / 2 > SAME_VIEW
      );
    };
    const newestFirst = [...this.entries.values()].sort((a, b) => b.timeMs - a.timeMs);
    const same = new Set(newestFirst.filter(isSame));
    if ([...same].some((entry) => entry.timeMs > timeMs)) return;
    let kept = 0;
    for (const entry of newestFirst)
      if (same.has(entry) || ++kept >= MAX_LIBRARY_VIEWS) this.entries.delete(entry.keyframeId);
    this.entries.set(keyframeId, { keyframeId, timeMs, pose, looks: packRows([look]) });
  }

  views(): RememberedView[] {
    return [...this.entries.values()];
  }
}
