import { MAX_POSE_GAP_US } from "../../operators/locate/trajectory.ts";
import { median } from "../../operators/maths.ts";
import { lagText } from "./recent.ts";

const FRAMES_JUDGED: number = 10;
const ARRIVALS_KEPT: number = 32;
const SILENT_AFTER_US: number = 2_000_000;
/** Within this, a lag is the network's doing. */
const USUAL_LAG_US: number = 250_000;

/** Warns once if poses keep arriving and frames still go unposed, or are posed by a clock that runs ahead. */
export class MatchWatch {
  private readonly arrivals: { atUs: number; lagUs: number }[] = [];
  private matches: boolean[] = [];
  private hasWarned: boolean = false;

  constructor(private readonly warn: (message: string) => void) {}

  notePose(stampUs: number, nowUs: number): void {
    if (this.arrivals.push({ atUs: nowUs, lagUs: nowUs - stampUs }) > ARRIVALS_KEPT) this.arrivals.shift();
  }

  noteFrame(isMatched: boolean, nowUs: number): void {
    if (this.hasWarned || nowUs - (this.arrivals.at(-1)?.atUs ?? -Infinity) > SILENT_AFTER_US) return;
    if (this.matches.push(isMatched) < FRAMES_JUDGED) return;
    // A stray frame can fall right on a pose.
    const isFailing = this.matches.filter(Boolean).length <= 1;
    this.matches = [];
    const lagUs = median(this.arrivals.map((arrival) => arrival.lagUs));
    if (!isFailing && lagUs > -USUAL_LAG_US) return;
    this.hasWarned = true;
    const cause =
      Math.abs(lagUs) > USUAL_LAG_US
        ? "Synchronise the sender's clock, and stamp each pose with its capture time"
        : `Send a pose at least every ${MAX_POSE_GAP_US / 1000} ms, from one source and in one frame`;
    const finding = isFailing
      ? "poses arrive but match no frame"
      : "poses may be matched to the wrong frames";
    this.warn(`${finding}: on arrival their stamps are ${lagText(lagUs)}. ${cause}`);
  }
}
