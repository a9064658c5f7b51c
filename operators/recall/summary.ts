/** A span of time in brief, from the stored contexts wherever one covers a part of it exactly. */
import { CONTEXT_WIDTHS_S, contextOf, contextStartMs, knownEvents } from "../consolidate/contexts.ts";
import { lineText } from "../lines.ts";
import { localTime } from "../local-time.ts";
import type { Context, MemoryReader } from "../memory.ts";

export interface Summary {
  /** In time order. */
  parts: Context[];
  /** The lines that stand for the whole span. */
  highlights: Context["highlights"];
  text: string;
  /** The span holds more parts than these. */
  more: boolean;
}

/** A week of waking hours fits. */
export const MAX_SUMMARY_PARTS: number = 120;
/** The finest scale that gives no more parts than this is used. */
const FEW_PARTS: number = 12;
const MAX_HIGHLIGHTS: number = 8;

export function summarise(
  memory: MemoryReader,
  span: { fromMs: number; toMs: number },
  untilMs: number,
): Summary {
  const toMs = Math.min(span.toMs, untilMs + 1);
  const firstFrom = (fromMs: number): number | undefined => {
    for (const { startMs } of knownEvents(memory, { fromMs, toMs }, untilMs))
      if (startMs >= fromMs) return startMs;
    return undefined;
  };
  // An event that was under way when the span began belongs to it.
  const [first] = knownEvents(memory, { fromMs: span.fromMs, toMs }, untilMs);
  const [last] = knownEvents(memory, { toMs }, untilMs, true);
  const lengthS = ((last?.startMs ?? 0) - (first?.startMs ?? 0)) / 1000;
  const widthS =
    CONTEXT_WIDTHS_S.find((width) => lengthS <= FEW_PARTS * width) ?? (CONTEXT_WIDTHS_S.at(-1) as number);
  const parts: Context[] = [];
  let fromMs = first?.startMs;
  while (fromMs !== undefined && fromMs < toMs && parts.length < MAX_SUMMARY_PARTS) {
    const startMs = contextStartMs(fromMs, widthS);
    const endMs = startMs + widthS * 1000;
    const stored = memory.context(widthS, startMs, untilMs);
    const isExact = stored && stored.startMs >= fromMs && (endMs <= toMs || stored.endMs < toMs);
    const part = isExact ? stored : contextOf(memory, { fromMs, toMs: Math.min(endMs, toMs) }, untilMs);
    if (part) parts.push(part);
    fromMs = firstFrom(endMs);
  }
  const all = parts.flatMap((part) => part.highlights);
  const count = Math.min(all.length, MAX_HIGHLIGHTS);
  const highlights = all.filter(
    (_, place) => Math.floor((place * count) / all.length) !== Math.floor(((place - 1) * count) / all.length),
  );
  const isOneDay = new Set(highlights.map(({ line }) => localTime(line.startMs).slice(0, 10))).size === 1;
  const text = highlights
    .map(({ line }) => `${localTime(line.startMs).slice(isOneDay ? 11 : 0, 16)} ${lineText(line)}`)
    .join("\n");
  return { parts, highlights, text, more: fromMs !== undefined && fromMs < toMs };
}
