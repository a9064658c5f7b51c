/** The newest view from each place and direction. They show what the detector has no name for. */
import { indexOfMax } from "../maths.ts";
import { forwardOf, heightM, onFloor, type UpAxis } from "./geometry.ts";
import type { Shelf, Shelves } from "./shelf.ts";
import type { Observation, RememberedView } from "./spatial-memory.ts";

export const MAX_OUTLOOKS: number = 2048;
const CELL = { acrossM: 0.5, upM: 1, headingRad: Math.PI / 9, pitchRad: Math.PI / 9 } as const;

export class Outlooks {
  private readonly cells: Shelf<RememberedView>;

  constructor(
    shelves: Shelves,
    private readonly up: UpAxis,
  ) {
    this.cells = shelves("objects.outlooks");
  }

  add({ keyframeId, timeMs, viewpoint: { pose } }: Observation): void {
    const forward = forwardOf(pose);
    const [east, north] = onFloor(forward, this.up);
    const key = [
      ...onFloor(pose.positionM, this.up).map((metres) => metres / CELL.acrossM),
      heightM(pose.positionM, this.up) / CELL.upM,
      Math.atan2(north, east) / CELL.headingRad,
      Math.atan2(heightM(forward, this.up), Math.hypot(east, north)) / CELL.pitchRad,
    ]
      .map(Math.floor)
      .join();
    if ((this.cells.get(key)?.timeMs ?? timeMs) > timeMs) return;
    this.cells.set(key, { keyframeId, timeMs });
    const keys = [...this.cells.keys()];
    if (keys.length <= MAX_OUTLOOKS) return;
    const ages = keys.map((each) => -(this.cells.get(each) as RememberedView).timeMs);
    this.cells.delete(keys[indexOfMax(ages)] as string);
  }

  views(): RememberedView[] {
    return [...this.cells.values()];
  }
}
