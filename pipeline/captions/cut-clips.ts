import { type Line, MAX_EVENT_LINES } from "../../operators/lines.ts";

/** Becomes one event. It ends after it starts, and its lines lie inside it. */
export interface CaptionClip {
  startMs: number;
  endMs: number;
  lines: Line[];
}

export const MAX_CLIP_MS: number = 30_000;
/** A pause this long always ends a clip. */
const LONG_PAUSE_MS: number = 5000;
/** A shorter pause ends one only after this, if there is a choice. */
const WANTED_CLIP_MS: number = 15_000;

/** Groups lines that are in time order. A line that starts at one of `cutsMs` opens a clip. */
export function cutClips(lines: readonly Line[], cutsMs: ReadonlySet<number> = new Set()): CaptionClip[] {
  const groups: Line[][] = [];
  for (let first = 0; first < lines.length; ) {
    const count = openingLength(lines.slice(first, first + MAX_EVENT_LINES + 1), cutsMs);
    groups.push(lines.slice(first, first + count));
    first += count;
  }
  let earliestMs = -Infinity;
  return groups.map((group, place) => {
    // More lines than a clip holds may start together, and then each further clip starts a millisecond later.
    const startMs = Math.max(group[0]?.startMs ?? 0, earliestMs);
    const lastEndMs = Math.max(...group.map((line) => line.endMs));
    earliestMs = Math.max(startMs + 1, Math.min(lastEndMs, groups[place + 1]?.[0]?.startMs ?? Infinity));
    return clipOf(startMs, earliestMs, group);
  });
}

/** For a span that the file itself gives: no clip if it has no lines, and equal parts if it has too many. */
export function clipsOfSpan(startMs: number, endMs: number, lines: readonly Line[]): CaptionClip[] {
  const count = Math.ceil(lines.length / MAX_EVENT_LINES);
  const edgeMs = (part: number): number => startMs + Math.floor(((endMs - startMs) * part) / count);
  const edgeLine = (part: number): number => Math.floor((lines.length * part) / count);
  return Array.from({ length: count }, (_, part) =>
    clipOf(edgeMs(part), edgeMs(part + 1), lines.slice(edgeLine(part), edgeLine(part + 1))),
  );
}

/** How many of these lines the next clip takes: all that fit, or those before the longest late pause. */
function openingLength(lines: readonly Line[], cutsMs: ReadonlySet<number>): number {
  const startMs = lines[0]?.startMs ?? 0;
  let best = { count: MAX_EVENT_LINES, pauseMs: -Infinity };
  let reachedMs = startMs;
  for (const [count, line] of lines.entries()) {
    if (line.startMs > (lines[count - 1]?.startMs ?? Infinity)) {
      const pauseMs = line.startMs - reachedMs;
      if (pauseMs >= LONG_PAUSE_MS || cutsMs.has(line.startMs)) return count;
      const isEarly = reachedMs - startMs < WANTED_CLIP_MS;
      if (isEarly || pauseMs >= best.pauseMs) best = { count, pauseMs: isEarly ? -Infinity : pauseMs };
    }
    if (count === MAX_EVENT_LINES || (line.startMs > startMs && line.endMs - startMs > MAX_CLIP_MS))
      return best.count;
    reachedMs = Math.max(reachedMs, line.endMs);
  }
  return lines.length;
}

function clipOf(startMs: number, endMs: number, lines: readonly Line[]): CaptionClip {
  const inside = (timeMs: number): number => Math.min(Math.max(timeMs, startMs), endMs);
  return {
    startMs,
    endMs,
    lines: lines.map((line) => ({ ...line, startMs: inside(line.startMs), endMs: inside(line.endMs) })),
  };
}
