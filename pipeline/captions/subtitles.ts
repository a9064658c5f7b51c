import type { Line } from "../../operators/lines.ts";
import type { Row } from "./markup.ts";
import { subtitleCues } from "./subtitle-cues.ts";
import { unrolled } from "./unroll.ts";
import { splitName, type Words } from "./words.ts";

/** Subtitlers mark a change of speaker with a dash, and broadcasters with chevrons. "-5 degrees" is neither. */
const TURN_MARK: RegExp = /^(?:[-–—](?![-\d])|>{2,3}) ?/;
const SENTENCE_END: RegExp = /[.!?…。！？]["”)]?$/;

/** SRT or WebVTT, as one line for each speaker's turn in a cue. */
export function subtitleLines(text: string, isWebVtt: boolean, kind: Line["kind"]): Line[] {
  return unrolled(subtitleCues(text, isWebVtt)).flatMap(({ startMs, endMs, rows }) =>
    turnsOf(rows, kind === "speech").map((words) => ({ kind, startMs, endMs, ...words })),
  );
}

function turnsOf(rows: readonly Row[], isSpeech: boolean): Words[] {
  const turns: Words[] = [];
  for (const [place, { voice, text: shown }] of rows.entries()) {
    const turn = turns.at(-1);
    const above = rows[place - 1];
    const text = isSpeech ? shown.replace(TURN_MARK, "") : shown;
    const opensTurn = text !== shown || voice !== above?.voice;
    // In the middle of a sentence, "Paris: it rained" is only where the row happened to wrap.
    const mayBeNamed = opensTurn || turn?.speaker !== null || SENTENCE_END.test(above?.text ?? "");
    const words = isSpeech && voice === null && mayBeNamed ? splitName(text) : { speaker: voice, text };
    if (!turn || opensTurn || words.speaker !== voice) turns.push(words);
    else turn.text = turn.text === "" ? text : `${turn.text} ${text}`;
  }
  return turns;
}
