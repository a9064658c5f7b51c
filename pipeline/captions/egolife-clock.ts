/** EgoLife gives a day's number and a time of day, and no date. Its captions and questions share this clock. */

/** The local date of DAY1 unless one is given. A Monday, in a week when no clocks changed. */
export const EGOLIFE_DAY_ONE: string = "2024-01-01";

/** The wall time of a local time of day on DAYn. `dayOneMs` is any moment of DAY1. */
export function egoLifeTimeMs(day: number, secondOfDay: number, dayOneMs: number | undefined): number {
  const first = new Date(dayOneMs ?? `${EGOLIFE_DAY_ONE}T12:00`);
  return new Date(
    first.getFullYear(),
    first.getMonth(),
    first.getDate() + day - 1,
    0,
    0,
    secondOfDay,
  ).getTime();
}

/** From HHMMSS as a number. A part that overflows carries, so 24:00:10 is in the next day. */
export function secondOfDay(hhmmss: number): number {
  return Math.floor(hhmmss / 10_000) * 3600 + (Math.floor(hhmmss / 100) % 100) * 60 + (hhmmss % 100);
}
