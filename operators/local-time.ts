/** In the machine's own time zone. Swedish happens to write dates as ISO 8601 does. */
export function localTime(time: string | number): string {
  return new Date(time).toLocaleString("sv-SE");
}
