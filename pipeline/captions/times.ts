/** Times as people write them, in whole milliseconds. Each reader gives undefined for what is not a time. */

export interface CueTime {
  ms: number;
  /** Counted from 1970, rather than from the file's zero. */
  isAbsolute: boolean;
}

/** Three years. A larger number of seconds is a date after 1973. */
const MAX_OFFSET_MS: number = 1e11;
/** The store counts microseconds, which stay exact for as long as from 1970 to this. */
const MAX_EPOCH_MS: number = Date.UTC(2200, 0);

const CLOCK: RegExp = /^(?:(\d{1,4}):)?(\d{1,4}):(\d{1,2})(?:[.,](\d{1,9}))?$/;
const ISO_8601: RegExp =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;

/** HH:MM:SS,mmm, where the hours and the fraction may be missing and the comma may be a dot or a third colon. */
export function clockMs(text: string): number | undefined {
  const match = CLOCK.exec(text.replace(/^(\d+:\d+:\d+):(\d{3})$/, "$1.$2"));
  if (!match) return undefined;
  const [, hours, minutes, seconds, fraction] = match;
  if (Number(seconds) > 59 || (hours && Number(minutes) > 59)) return undefined;
  return ((Number(hours ?? 0) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + fractionMs(fraction);
}

/** A number counts units of `unitMs`, unless it is too large to be anything but milliseconds since 1970. */
export function cueTimeOf(value: unknown, unitMs: number): CueTime | undefined {
  if (typeof value === "number") {
    const ms = Math.round(value >= MAX_OFFSET_MS ? value : value * unitMs);
    return ms >= 0 && ms < MAX_EPOCH_MS ? { ms, isAbsolute: ms >= MAX_OFFSET_MS } : undefined;
  }
  if (typeof value !== "string") return undefined;
  const text = value.trim();
  const [, number, unit] = /^(\d+(?:[.,]\d+)?) ?(ms|s)?$/.exec(text) ?? [];
  if (number) return cueTimeOf(Number(number.replace(",", ".")), unit ? (unit === "s" ? 1000 : 1) : unitMs);
  const offsetMs = clockMs(text);
  if (offsetMs !== undefined) return { ms: offsetMs, isAbsolute: false };
  const ms = isoMs(text);
  return ms === undefined ? undefined : { ms, isAbsolute: true };
}

function isoMs(text: string): number | undefined {
  const match = ISO_8601.exec(text);
  if (!match) return undefined;
  const [, year, month = "", day = "", hour = "0", minute = "00", second = "00", fraction, zone = ""] = match;
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  // Date.parse reads 30 February as a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return undefined;
  const offset = /\d/.test(zone)
    ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`
    : zone && "Z";
  const ms =
    Date.parse(`${date}T${hour.padStart(2, "0")}:${minute}:${second}${offset}`) + fractionMs(fraction);
  return ms >= 0 && ms < MAX_EPOCH_MS ? ms : undefined;
}

function fractionMs(digits: string | undefined): number {
  return Math.round(Number(`0.${digits ?? 0}`) * 1000);
}
