/** Automatic and live captions show each row several times as it grows and scrolls. This keeps it once. */
import type { Row } from "./markup.ts";
import type { SubtitleCue } from "./subtitle-cues.ts";

/** A cue that starts this soon after another carries on its display, and one this short only redraws it. */
const REDRAW_MS: number = 100;
const MAX_SCROLLED_ROWS: number = 4;

export function unrolled(cues: readonly SubtitleCue[]): SubtitleCue[] {
  const shown = cues
    .filter((cue) => cue.rows.length > 0)
    .sort((a, b) => a.startMs - b.startMs || a.endMs - b.endMs);
  // One "No" followed by "No way" is two remarks. Only a file that keeps doing it is growing its rows.
  const growths = shown.filter((cue, place) => repeatedRows(shown[place - 1], cue, isLonger) > 0).length;
  const matches = growths >= Math.max(2, shown.length / 4) ? isSameOrLonger : isSame;
  const kept: SubtitleCue[] = [];
  for (const [place, cue] of shown.entries()) {
    const before = shown[place - 1];
    const last = kept.at(-1);
    const repeats = repeatedRows(before, cue, matches);
    const lastRepeat = cue.rows[repeats - 1];
    if (!before || !last || !lastRepeat || isSaidAgain(before, cue)) {
      kept.push({ ...cue, rows: [...cue.rows] });
      continue;
    }
    last.rows[last.rows.length - 1] = lastRepeat;
    if (repeats < cue.rows.length) kept.push({ ...cue, rows: cue.rows.slice(repeats) });
    else last.endMs = Math.max(last.endMs, cue.endMs);
  }
  return kept;
}

/** How many of the cue's first rows were the last rows of the cue before. Only the last of them can have grown. */
function repeatedRows(
  before: SubtitleCue | undefined,
  cue: SubtitleCue,
  matches: (earlier: Row, later: Row) => boolean,
): number {
  if (!before || cue.startMs > before.endMs + REDRAW_MS) return 0;
  for (let count = Math.min(before.rows.length, cue.rows.length, MAX_SCROLLED_ROWS); count > 0; count--) {
    const repeats = before.rows
      .slice(-count)
      .every((row, place) => (place === count - 1 ? matches : isSame)(row, cue.rows[place] as Row));
    if (repeats) return count;
  }
  return 0;
}

function isSaidAgain(before: SubtitleCue, cue: SubtitleCue): boolean {
  return (
    cue.startMs >= before.endMs &&
    cue.endMs - cue.startMs > REDRAW_MS &&
    JSON.stringify(cue.rows) === JSON.stringify(before.rows)
  );
}

function isSame(earlier: Row, later: Row): boolean {
  return earlier.voice === later.voice && earlier.text === later.text;
}

function isLonger(earlier: Row, later: Row): boolean {
  return earlier.voice === later.voice && later.text.startsWith(`${earlier.text} `);
}

function isSameOrLonger(earlier: Row, later: Row): boolean {
  return isSame(earlier, later) || isLonger(earlier, later);
}
