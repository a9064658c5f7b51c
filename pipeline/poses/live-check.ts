import type { Pose, UpAxis } from "../../operators/locate/geometry.ts";
import {
  type GivenView,
  type Settings,
  spacingOf,
  type ViewPair,
} from "../../operators/locate/reprojection.ts";
import { settingsWarnings } from "./check-settings.ts";

const PAIRS: number = 6;
/** If this many spaced views give too few pairs, what there is is checked. */
const MAX_VIEWS: number = 20;

interface Posed {
  pose: Pose;
  frame: string;
}

/** Runs the reprojection check once, on the first views that a moving camera gives. */
export class LiveCheck {
  private readonly taken: (Posed & { view: Promise<GivenView | undefined> })[] = [];
  private readonly pairs: ViewPair[] = [];
  private isDone: boolean = false;

  constructor(
    private readonly up: UpAxis,
    private readonly warn: (message: string) => void,
  ) {}

  /** `read` decodes depth, so it is called only for a view that is needed. It must not reject. */
  async offer(
    { pose, frame }: Posed,
    settings: Settings,
    read: () => Promise<GivenView | undefined>,
  ): Promise<void> {
    const last = this.taken.at(-1);
    const spacing = last?.frame === frame ? spacingOf(last.pose, pose) : "far";
    if (this.isDone || this.taken.length === MAX_VIEWS || spacing === "near") return;
    const view = read();
    const isLast = this.taken.push({ pose, frame, view }) === MAX_VIEWS;
    const [from, to] = await Promise.all([last?.view, view]);
    if (from && to && spacing === "good") this.pairs.push([from, to]);
    if (this.isDone || (this.pairs.length < PAIRS && !isLast)) return;
    this.isDone = true;
    const given = this.taken.splice(0).map((each) => each.pose);
    for (const warning of settingsWarnings(this.pairs.splice(0), given, settings, this.up))
      this.warn(warning);
  }
}
