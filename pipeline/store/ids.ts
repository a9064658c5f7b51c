import type { Moment } from "./database.ts";

/** Event, keyframe, utterance, context, or clip of the log. */
export type IdKind = "e" | "k" | "u" | "c" | "l";

export function idOf(kind: IdKind, [recording, timeUs]: Moment): string {
  return `${kind}${recording}-${timeUs}`;
}

export function eventId(start: Moment): string {
  return idOf("e", start);
}

export function keyframeId(moment: Moment): string {
  return idOf("k", moment);
}

/** Text that is no such id gives a moment that no row has. */
export function momentOf(id: string, kind: IdKind): Moment {
  const parts = /^([a-z])(\d{1,15})-(-?\d{1,16})$/.exec(id);
  return parts?.[1] === kind ? [Number(parts[2]), Number(parts[3])] : [-1, -1];
}
