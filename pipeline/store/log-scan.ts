import type { LogEntry, Span } from "../../operators/memory.ts";
import { NO_LIMIT, type Tables } from "./database.ts";
import { eventOf } from "./event-rows.ts";

/** No reasoner's prompt holds more. */
const MAX_ENTRIES: number = 4096;

/** The described clips and the imported captions that overlap a span, newest first. */
export function logEntries(
  tables: Tables,
  { fromMs = -NO_LIMIT, toMs = NO_LIMIT }: Span,
  untilMs: number,
): LogEntry[] {
  let newest: LogEntry[] = [];
  const recordings = [...tables.recordings.getRange()].sort((a, b) => b.value.startMs - a.value.startMs);
  for (const { key: recording, value: row } of recordings) {
    const msOf = (timeUs: number): number => row.startMs + timeUs / 1000;
    const lastUs = Math.min((Math.min(toMs, untilMs) - row.startMs) * 1000, NO_LIMIT);
    if (lastUs < 0) continue;
    const range = { start: [recording, lastUs], end: [recording, -1], reverse: true };
    const entries: Iterable<LogEntry | undefined> =
      row.origin === "captions"
        ? tables.events.getRange(range).map(({ key, value }) => eventOf(key, value, row, untilMs))
        : tables.clips
            .getRange(range)
            .map(({ key, value: { endUs, knownUs, text } }) =>
              msOf(knownUs) <= untilMs
                ? { startMs: msOf(key[1]), endMs: Math.min(msOf(endUs), untilMs), text }
                : undefined,
            );
    const oldestMs = Math.max(fromMs, newest[MAX_ENTRIES - 1]?.startMs ?? fromMs);
    let taken = 0;
    for (const entry of entries) {
      if (!entry) continue;
      if (entry.endMs < oldestMs || ++taken > MAX_ENTRIES) break;
      newest.push({ startMs: entry.startMs, endMs: entry.endMs, text: entry.text });
    }
    newest = newest.sort((a, b) => b.startMs - a.startMs).slice(0, MAX_ENTRIES);
  }
  return newest;
}
