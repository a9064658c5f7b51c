/** Times of day, as English writes them. */
import { numberOf } from "./time-amounts.ts";
import { DAWN_HOUR, type Hours } from "./time-days.ts";

export interface Clock {
  /** What it may mean, earliest first: "9" is 9 or 21. */
  hours: readonly number[];
  /** How far off "at" that time may be. */
  toleranceHours: number;
  /** Only a number, which may as well count something. */
  isBare: boolean;
}

const HOUR: string = String.raw`(?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)`;
/** Captures nothing. */
export const CLOCK: string = String.raw`(?:noon|midday|midnight|(?:half past |(?:a )?quarter (?:past|to) )?${HOUR}(?::\d\d(?::\d\d)?|\.\d\d(?= ?[ap]\.?m))?(?: o'?clock)?(?: ?[ap](?:m|\.m\.?))?)(?![\w:])`;

const FIELDS: RegExp = new RegExp(
  String.raw`^(half past |(?:a )?quarter (?:past|to) )?(${HOUR})(?:[:.](\d\d)(?::\d\d)?)?( o'?clock)? ?([ap])?`,
);

/** Reads lower-case text that matched CLOCK. Undefined if there is no such time. */
export function clockOf(text: string): Clock | undefined {
  if (/^(?:noon|mid)/.test(text))
    return { hours: [text === "midnight" ? 24 : 12], toleranceHours: 1, isBare: false };
  const [, fraction, hourText = "", minutes, oClock, half] = FIELDS.exec(text) ?? [];
  const hour = numberOf(hourText);
  if (hour > (half ? 12 : 23) || Number(minutes ?? 0) > 59) return undefined;
  const isOfTwentyFour =
    !half && (hour > 12 || hour === 0 || (minutes !== undefined && hourText.length === 2));
  const offset = Number(minutes ?? 0) / 60 + offsetHoursOf(fraction);
  const halves = half ? [half === "a" ? 0 : 12] : [0, 12];
  return {
    hours: isOfTwentyFour ? [hour + offset] : halves.map((start) => start + (hour % 12) + offset),
    toleranceHours: offset === 0 ? 0.5 : 0.25,
    isBare: !(fraction || minutes || oClock || half),
  };
}

function offsetHoursOf(fraction: string | undefined): number {
  if (!fraction) return 0;
  if (fraction.startsWith("half")) return 0.5;
  return fraction.includes("past") ? 0.25 : -0.25;
}

/** The reading nearest to a part of the day: "last night at 2" is 26. */
export function hourWithin(clock: Clock, [from, to]: Hours): number {
  const distance = (hour: number): number => Math.max(0, from - hour, hour - to);
  const readings = to >= 24 ? [...clock.hours, ...clock.hours.map((hour) => hour + 24)] : clock.hours;
  return readings.reduce((best, hour) => (distance(hour) < distance(best) ? hour : best));
}

/** Leaves out the small hours if there is another reading, since most people sleep through them. */
export function wakingHoursOf(clock: Clock): readonly number[] {
  return clock.hours.length > 1 ? clock.hours.filter((hour) => hour >= DAWN_HOUR + 1) : clock.hours;
}
