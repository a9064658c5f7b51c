import type { Moment } from "./database.ts";

export function eventId([recording, startUs]: Moment): string {
  return `e${recording}-${startUs}`;
}

export function keyframeId([recording, timeUs]: Moment): string {
  return `k${recording}-${timeUs}`;
}

/** Text that is no such id gives a moment that no row has. */
export function momentOf(id: string, kind: "e" | "k"): Moment {
  const parts = /^([ek])(\d{1,15})-(\d{1,15})$/.exec(id);
  return parts?.[1] === kind ? [Number(parts[2]), Number(parts[3])] : [-1, -1];
}
