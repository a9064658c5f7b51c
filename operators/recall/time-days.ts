/** Names of days and of their parts, on the local calendar. */
import { DAY_MS, DURATION, HEDGE, lengthMsOf, VAGUE_AMOUNT } from "./time-amounts.ts";

/** Hours from a day's midnight. Those past 24 fall on the next date. */
export type Hours = readonly [from: number, to: number];

export interface Days {
  /** Any moment of the first day. */
  first: Date;
  count: number;
  part?: Hours;
  /** Set if the name comes round again, as a weekday's does. */
  repeatsAfterDays?: number;
}

/** Until this hour it is still the night before. */
export const DAWN_HOUR: number = 5;

const NIGHT: Hours = [18, 24 + DAWN_HOUR];
const PARTS: Readonly<Record<string, Hours>> = {
  morning: [DAWN_HOUR, 12],
  lunchtime: [11, 14],
  afternoon: [12, 18],
  evening: [17, 24],
  night: NIGHT,
};
export const PART: string = `(?:${Object.keys(PARTS).join("|")})`;

/** What may follow a phrase that a noun would turn into something else: "at 3" but not "at 3 apples". */
export const PHRASE_END: string = String.raw`(?=$|[?!;)]|[.,](?!\d)| (?:and|or|but|on|in|at|with|when|while|what|where|who|did|was|were|i|we|today|tonight|yesterday|this|last|the day)\b)`;

const WEEKDAYS: readonly string[] = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MONTHS: readonly string[] =
  "january february march april may june july august september october november december".split(" ");
const MONTH: string = `(?:${MONTHS.join("|")}|sept|${MONTHS.map((month) => month.slice(0, 3)).join("|")})`;
const ORDINAL: string = "(?:st|nd|rd|th)";
/** The longest gap between two of the same date, which is 29 February's. */
const MAX_YEARS_BACK: number = 8;

/** Counts by the wall clock, so that a day with a clock change keeps its hours. */
export function hourOn(day: Date, hour: number, daysLater: number = 0): number {
  return new Date(
    day.getFullYear(),
    day.getMonth(),
    day.getDate() + daysLater,
    0,
    Math.round(hour * 60),
  ).getTime();
}

export function partNamed(name: string): Hours | undefined {
  return PARTS[name];
}

/** How far off "that long ago" may be, as a share of it. */
export function toleranceOf(phrase: string): number {
  if (IS_VAGUE.test(phrase)) return 0.6;
  return IS_HEDGED.test(phrase) ? 0.35 : 0.25;
}
const IS_VAGUE: RegExp = new RegExp(VAGUE_AMOUNT, "i");
const IS_HEDGED: RegExp = new RegExp(String.raw`\b(?:${HEDGE}|or|to)\b|\d ?[-–] ?\d`, "i");

function daysBack(now: Date, back: number, count: number = 1): Days {
  return { first: new Date(hourOn(now, 12, -back)), count };
}

/** Weeks start on Monday. */
function daysIntoWeek(weekday: number): number {
  return (weekday + 6) % 7;
}

function dateIfReal(year: number, month: number, day: number): Days | undefined {
  const first = new Date(year, month, day);
  return first.getMonth() === month && first.getDate() === day ? { first, count: 1 } : undefined;
}

function namedDate(
  now: Date,
  phrase: string,
  monthName: string,
  day: string,
  year: string,
): Days | undefined {
  // As verbs these are far commoner than as months.
  if (/\b(?:may|march|mar)\b/.test(phrase) && !/^on |\d[a-z]|\d{4}/i.test(phrase)) return undefined;
  const month = MONTHS.findIndex((name) => name.startsWith(monthName));
  if (year) return dateIfReal(Number(year), month, Number(day));
  for (let back = 0; back <= MAX_YEARS_BACK; back++) {
    const date = dateIfReal(now.getFullYear() - back, month, Number(day));
    if (date && date.first <= now) return date;
  }
  return undefined;
}

function periodOf(now: Date, period: string, back: number): Days {
  const intoWeek = daysIntoWeek(now.getDay());
  if (period === "week") return daysBack(now, intoWeek + 7 * back, 7);
  if (period === "weekend") return daysBack(now, intoWeek - 5 + (intoWeek < 5 ? 7 : 7 * back), 2);
  const first = new Date(now.getFullYear(), now.getMonth() - back, 1);
  return { first, count: new Date(first.getFullYear(), first.getMonth() + 1, 0).getDate() };
}

/** `groups` are in lower case, and undefined where absent. `phrase` is as written. */
type ReadDays = (now: Date, groups: readonly string[], phrase: string) => Days | undefined;

/** Longer names come before the names that they contain. */
export const DAY_RULES: readonly (readonly [pattern: string, read: ReadDays])[] = [
  [
    String.raw`(\d{4})-(\d\d)-(\d\d)`,
    (_, [year, month, day]): Days | undefined => dateIfReal(Number(year), Number(month) - 1, Number(day)),
  ],
  [
    String.raw`(?:(?:${WEEKDAYS.join("|")}),? )?(?:the )?(?:(\d\d?)${ORDINAL}? (?:of )?(${MONTH})|(${MONTH})\.? (?:the )?(\d\d?)${ORDINAL}?(?!:))(?:,? (\d{4}))?`,
    (now, [day, month, monthFirst = "", dayLast = "", year = ""], phrase): Days | undefined =>
      namedDate(now, phrase, month || monthFirst, day || dayLast, year),
  ],
  [
    `(?:the )?(?:(day|${PART}) before yesterday|(night) before last)`,
    (now, [part, night = ""]): Days => ({ ...daysBack(now, 2), part: PARTS[part || night] }),
  ],
  [
    `(?:${HEDGE} )?(${DURATION}) ago`,
    (now, [duration = ""], phrase): Days | undefined => {
      const back = lengthMsOf(duration) / DAY_MS;
      if (!Number.isInteger(back) || !/day|week|month/.test(duration)) return undefined;
      const slack = Math.floor(back * toleranceOf(phrase));
      return daysBack(now, back + slack, 2 * slack + 1);
    },
  ],
  [
    `(?<!(?:next|every|each) )(?:(last week(?:'s|,? on)? )|(last |this past )|this )?(${WEEKDAYS.join("|")})((?: of)? last week)?`,
    (now, [weekFirst, last, name = "", weekLast]): Days => {
      const back = daysIntoWeek(now.getDay()) - daysIntoWeek(WEEKDAYS.indexOf(name));
      if (weekFirst || weekLast) return daysBack(now, back + 7);
      return { ...daysBack(now, back < 0 || (back === 0 && last) ? back + 7 : back), repeatsAfterDays: 7 };
    },
  ],
  ["(?<!the )last (night|evening)", (now, [part = ""]): Days => ({ ...daysBack(now, 1), part: PARTS[part] })],
  [
    `tonight|this (${PART})`,
    (now, [part]): Days => {
      const isSmallHours = now.getHours() < DAWN_HOUR;
      if (isSmallHours && part === "morning") return { ...daysBack(now, 0), part: [0, 12] };
      return { ...daysBack(now, isSmallHours ? 1 : 0), part: PARTS[part || "night"] };
    },
  ],
  ["yesterday", (now): Days => daysBack(now, 1)],
  ["today", (now): Days => daysBack(now, 0)],
  [
    "(?<!the )(?:this|(last)) (weekend|week|month)|(?:at|over) the (weekend)",
    (now, [last, period, weekend = ""]): Days => periodOf(now, period || weekend, last ? 1 : 0),
  ],
];
