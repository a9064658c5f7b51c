/** Finds when a question is about. Every phrase looks back, in the process's time zone. */
import { DURATION, HEDGE, lengthMsOf, MINUTE_MS, singleSpaced, UNIT } from "./time-amounts.ts";
import { CLOCK, type Clock, clockOf, hourWithin, wakingHoursOf } from "./time-clock.ts";
import {
  DAWN_HOUR,
  DAY_RULES,
  type Days,
  type Hours,
  hourOn,
  PART,
  PHRASE_END,
  partNamed,
  toleranceOf,
} from "./time-days.ts";

export { countIn, durationIn, sayDuration } from "./time-amounts.ts";

/** May reach past now, or lie wholly after it. With no start, as in "before Monday", `fromMs` is 0. */
export interface TimeSpan {
  fromMs: number;
  toMs: number;
}

export interface TimePhrase {
  span: TimeSpan;
  phrase: string;
  /** The text without the phrase. */
  rest: string;
}

/** A piece of a phrase, and where it stands in the text. */
interface Piece<Value> {
  value: Value;
  start: number;
  end: number;
  /** Its preposition, or nothing. */
  lead: string;
}

type Rule<Value> = readonly [
  pattern: RegExp,
  read: (now: Date, groups: readonly string[], phrase: string) => Value | undefined,
];

interface ClockRange {
  from: Clock;
  to?: Clock;
}

const JUST_NOW_MS: number = 5 * MINUTE_MS;
const MIN_TOLERANCE_MS: number = MINUTE_MS / 2;
const LEAD: string = `(?:(before|after|since|until|till|earlier|(?:at )?${HEDGE}|on|at|in|during|over|within|from|for) )?`;

function patternOf(body: string): RegExp {
  return new RegExp(String.raw`(?<![\w:.$£€-])${LEAD}(?:${body})(?:'s)?(?![\w-])`, "gi");
}

const DAYS: readonly Rule<Days>[] = DAY_RULES.map(([body, read]) => [patternOf(body), read]);

/** Spans that are measured from now and need no calendar. */
const MEASURED: readonly Rule<TimeSpan>[] = [
  [
    patternOf(String.raw`(\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?(?:Z|[+-]\d\d:\d\d)?)`),
    (_, [iso = ""]): TimeSpan | undefined => {
      const timeMs = Date.parse(iso.toUpperCase());
      return Number.isNaN(timeMs) ? undefined : { fromMs: timeMs - JUST_NOW_MS, toMs: timeMs + JUST_NOW_MS };
    },
  ],
  [
    patternOf(`(?:(less than|under)|more than|over) (${DURATION}) ago`),
    (now, [less, duration = ""]): TimeSpan => {
      const thenMs = now.getTime() - lengthMsOf(duration);
      return less ? { fromMs: thenMs, toMs: now.getTime() } : { fromMs: 0, toMs: thenMs };
    },
  ],
  [
    patternOf(
      `(?:(?:the |these )?(?:last|past) (${DURATION})|(?:(?<=(?:in|during|over|for) )the last|(?:the |this )past) (${UNIT}))(?! of )`,
    ),
    (now, [duration, unit]): TimeSpan => ({
      fromMs: now.getTime() - lengthMsOf(duration || `1 ${unit}`),
      toMs: now.getTime(),
    }),
  ],
  [
    patternOf("just now|(?:just )?(?:a moment|(?:a few )?moments) ago"),
    (now): TimeSpan => ({ fromMs: now.getTime() - JUST_NOW_MS, toMs: now.getTime() }),
  ],
];

/** Whole days ago are read as days of the calendar before this is tried. */
const AGO: Rule<TimeSpan> = [
  patternOf(`(?:${HEDGE} )?(${DURATION}) ago`),
  (now, [duration = ""], phrase): TimeSpan => {
    const backMs = lengthMsOf(duration);
    const toleranceMs = Math.max(MIN_TOLERANCE_MS, Math.round(backMs * toleranceOf(phrase)));
    return {
      fromMs: now.getTime() - backMs - toleranceMs,
      toMs: now.getTime() - Math.max(0, backMs - toleranceMs),
    };
  },
];

const PART_ALONE: Rule<Hours> = [
  patternOf(`(?<=(?:in|during|at|around|since|before|after|until) )(?:the )?(${PART})${PHRASE_END}`),
  (_, [name = ""]): Hours | undefined => partNamed(name),
];
const PART_AFTER_DAY: RegExp = new RegExp(String.raw`^ (${PART})(?:'s)?\b`, "i");
const PART_BEFORE_DAY: RegExp = new RegExp(String.raw`\b${LEAD}the (${PART}) of $`, "i");
/** Its group is empty if the phrase ends here, and undefined if not. */
const ENDS_PHRASE: string = `(?:${PHRASE_END}()|)`;
const AHEAD: RegExp = /\b(?:tomorrow|every|each|next (?:week|month|\w+day))\b/i;

const CLOCKS: readonly Rule<ClockRange>[] = [
  [
    patternOf(`(?:between (${CLOCK}) and|from (${CLOCK}) (?:to|until|till)) (${CLOCK})${ENDS_PHRASE}`),
    (_, [between, since = "", until = "", isEnded]): ClockRange | undefined => {
      const [from, to] = [clockOf(between || since), clockOf(until)];
      return from && to && (isEnded !== undefined || !to.isBare) ? { from, to } : undefined;
    },
  ],
  [
    patternOf(`(${CLOCK})${ENDS_PHRASE}`),
    (_, [text = "", isEnded], phrase): ClockRange | undefined => {
      const from = clockOf(text);
      // An option that is just "Around 3" may well be a count.
      const isLedAsTime =
        /^(?:at|around|before|after|since|until|till) (?!one$)/i.test(phrase) && !phrase.startsWith("Around");
      return from && (!from.isBare || (isLedAsTime && isEnded !== undefined)) ? { from } : undefined;
    },
  ],
];

export function findTimePhrase(text: string, nowMs: number): TimePhrase | undefined {
  const now = new Date(nowMs);
  const clean = singleSpaced(text);
  const measured = find(MEASURED, clean, now);
  const day = measured ? undefined : withItsPart(find(DAYS, clean, now), clean);
  const whole = measured ?? (day ? undefined : find([AGO], clean, now));
  if (whole) return phraseOf(clean, [whole], bounded(whole.value, whole.lead, nowMs));
  // The 3 pm of "tomorrow at 3 pm" or "every day at 3 pm" is not the latest one.
  if (!day && AHEAD.test(clean)) return undefined;
  const unread = day ? struckOut(clean, day) : clean;
  const part = day?.value.part ? undefined : find([PART_ALONE], unread, now);
  const clock = find(CLOCKS, unread, now);
  const pieces = [day, part, clock].filter((piece) => piece !== undefined).sort((a, b) => a.start - b.start);
  if (pieces.length === 0) return undefined;
  return phraseOf(clean, pieces, spanOf(now, day, part, clock));
}

function find<Value>(rules: readonly Rule<Value>[], text: string, now: Date): Piece<Value> | undefined {
  for (const [pattern, read] of rules) {
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const [phrase, lead = "", ...groups] = match;
      const value = read(
        now,
        groups.map((group) => group?.toLowerCase()),
        phrase,
      );
      if (value)
        return { value, start: match.index, end: match.index + phrase.length, lead: lead.toLowerCase() };
    }
  }
  return undefined;
}

/** Hides a piece and the space before it, so that its numbers are not read again. Nothing else moves. */
function struckOut(text: string, { start, end }: Piece<unknown>): string {
  return text.slice(0, Math.max(0, start - 1)).padEnd(end, ";") + text.slice(end);
}

/** Widens a day to "Monday evening" or "the evening of Monday". */
function withItsPart(day: Piece<Days> | undefined, text: string): Piece<Days> | undefined {
  if (!day || day.value.part) return day;
  const after = PART_AFTER_DAY.exec(text.slice(day.end));
  const before = after ? null : PART_BEFORE_DAY.exec(text.slice(0, day.start));
  return {
    value: { ...day.value, part: partNamed((after?.[1] ?? before?.[2] ?? "").toLowerCase()) },
    start: before?.index ?? day.start,
    end: day.end + (after?.[0].length ?? 0),
    lead: before?.[1]?.toLowerCase() ?? day.lead,
  };
}

function spanOf(now: Date, day?: Piece<Days>, part?: Piece<Hours>, clock?: Piece<ClockRange>): TimeSpan {
  const nowMs = now.getTime();
  const days = day?.value ?? { first: now, count: 1, repeatsAfterDays: 1 };
  const hours = days.part ?? part?.value;
  const lead = [clock, part, day].find((piece) => piece && sideOf(piece.lead))?.lead ?? "";
  // "Before noon" stays within its day, and "before Monday" does not.
  const staysInDay = sideOf((clock ?? part)?.lead ?? "") !== undefined;
  const readings = clock ? readingsOf(clock, hours, day ? undefined : now) : [hours ?? ([0, 24] as const)];
  const spanOn = ([from, to]: Hours, daysLater: number): TimeSpan => {
    const span = {
      fromMs: hourOn(days.first, from, daysLater),
      toMs: hourOn(days.first, to, daysLater + days.count - 1),
    };
    if (!staysInDay) return bounded(span, lead, nowMs);
    const [dayFrom, dayTo] =
      clock && hours && hours[0] <= from && to <= hours[1] ? hours : [0, Math.max(24, to)];
    return bounded(span, lead, nowMs, {
      fromMs: hourOn(days.first, dayFrom, daysLater),
      toMs: hourOn(days.first, dayTo, daysLater + days.count - 1),
    });
  };
  const likeliest = readings[0] as Hours;
  if (!days.repeatsAfterDays) return spanOn(likeliest, 0);
  const open = day ? [likeliest] : readings;
  const begunToday = open.findLast(([from]) => hourOn(days.first, from) <= nowMs);
  const span = spanOn(begunToday ?? likeliest, 0);
  return span.fromMs <= nowMs && span.fromMs < span.toMs
    ? span
    : spanOn(open.at(-1) as Hours, -days.repeatsAfterDays);
}

/** The hours that a clock phrase may mean, earliest first. `now` is given if no day was named. */
function readingsOf(
  { value, lead }: Piece<ClockRange>,
  part: Hours | undefined,
  now: Date | undefined,
): Hours[] {
  const { from, to } = value;
  const isUpLate = now !== undefined && now.getHours() <= DAWN_HOUR;
  const open = isUpLate ? from.hours : wakingHoursOf(from);
  const starts = part ? [hourWithin(from, part)] : open;
  if (!to) {
    const isHedged = lead !== "" && new RegExp(HEDGE).test(lead);
    const tolerance = sideOf(lead) ? 0 : from.toleranceHours * (isHedged ? 2 : 1);
    return starts.map((hour) => [hour - tolerance, hour + tolerance]);
  }
  // In "between 2 and 4 am" the end settles the start.
  const isSettledByEnd = !part && to.hours.length === 1;
  const ranges = (isSettledByEnd ? from.hours : starts).map((start): Hours => {
    const ends = [...to.hours, ...to.hours.map((hour) => hour + 24)];
    return [start, ends.find((hour) => hour > start) ?? start + 24];
  });
  return isSettledByEnd ? ranges.sort((a, b) => a[1] - a[0] - (b[1] - b[0])).slice(0, 1) : ranges;
}

function sideOf(lead: string): "before" | "after" | "since" | "until" | undefined {
  if (lead === "till") return "until";
  return lead === "before" || lead === "after" || lead === "since" || lead === "until" ? lead : undefined;
}

function bounded(span: TimeSpan, lead: string, nowMs: number, within?: TimeSpan): TimeSpan {
  switch (sideOf(lead)) {
    case "before":
      return { fromMs: within?.fromMs ?? 0, toMs: span.fromMs };
    case "until":
      return { fromMs: within?.fromMs ?? 0, toMs: span.toMs };
    case "after":
      return { fromMs: span.toMs, toMs: Math.max(span.toMs, within?.toMs ?? nowMs) };
    case "since":
      return { fromMs: span.fromMs, toMs: Math.max(span.fromMs, nowMs) };
    default:
      return span;
  }
}

function phraseOf(text: string, pieces: readonly Piece<unknown>[], span: TimeSpan): TimePhrase {
  const rest = pieces.reduceRight((left, { start, end }) => left.slice(0, start) + left.slice(end), text);
  return {
    span,
    phrase: pieces.map(({ start, end }) => text.slice(start, end)).join(" "),
    rest: mended(rest),
  };
}

/** Closes the gaps that cutting words out of a sentence leaves. */
export function mended(text: string): string {
  return singleSpaced(text)
    .replace(/ (?=[,.?!;])/g, "")
    .replace(/,+(?=[,.?!;]|$)|^[,.?!; ]+/g, "");
}
