import { nearest, placeOf, type Stamped } from "../../operators/locate/trajectory.ts";
import { InputError } from "../errors.ts";

/** Longer than a keyframe takes to be chosen, on a slow machine too. */
const KEPT_US: number = 10_000_000;
const MAX_AHEAD_US: number = 2_000_000;

/** The last few seconds of one topic, by capture time. The spacing bounds how many there can be. */
export class Recent<Item extends Stamped> {
  readonly items: Item[] = [];

  constructor(private readonly spacingUs: number) {}

  /** Throws if it is too late or too early to be of use. One that is very near another is left out. */
  add(item: Item, nowUs: number): void {
    const isCurrent = ({ timeUs }: Stamped): boolean =>
      timeUs >= nowUs - KEPT_US && timeUs <= nowUs + MAX_AHEAD_US;
    if (!isCurrent(item))
      throw new InputError(
        `its stamp is ${lagText(nowUs - item.timeUs)}; stamps are in seconds since 1970, at most ${KEPT_US / 1e6} s late and ${MAX_AHEAD_US / 1e6} s early`,
      );
    // The end is cut too, in case the clock was set back.
    this.items.splice(placeOf(this.items, nowUs + MAX_AHEAD_US + 1));
    this.items.splice(0, placeOf(this.items, nowUs - KEPT_US));
    if (!nearest(this.items, item.timeUs, this.spacingUs - 1))
      this.items.splice(placeOf(this.items, item.timeUs), 0, item);
  }

  /** Whether the topic is in use, but has not yet reached `timeUs`. */
  isBehind(timeUs: number, withinUs: number): boolean {
    const gapUs = timeUs - (this.items.at(-1)?.timeUs ?? -Infinity);
    return gapUs > 0 && gapUs < withinUs;
  }
}

export function lagText(lagUs: number): string {
  return `${(Math.abs(lagUs) / 1e6).toFixed(2)} s ${lagUs < 0 ? "ahead of" : "behind"} this machine's clock`;
}
