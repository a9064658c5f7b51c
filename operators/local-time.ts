/** In the machine's own time zone. Swedish happens to write dates as ISO 8601 does. */
export function localTime(time: string | number): string {
  return new Date(time).toLocaleString("sv-SE");
}

export function timeOfDayMs(timeMs: number): number {
  const date = new Date(timeMs);
  return ((date.getHours() * 60 + date.getMinutes()) * 60 + date.getSeconds()) * 1000;
}
