/** Whisper writes something for any sound. This keeps only what somebody said. */

export interface Hearing {
  text: string;
  noSpeechProbability: number;
  /** That the text would have opened with a bracket, a musical note or the like, had those been allowed. */
  unspokenProbability: number;
  meanLogProbability: number;
}

const MAX_DOUBT: number = 0.5;
const MIN_LOG_PROBABILITY: number = -1.2;
/** Whisper's own limit of -1 lets through the stock phrases that it writes for a quiet room. */
const MIN_LOG_PROBABILITY_IN_DOUBT: number = -0.3;
/** Sound tags, musical notes, and what is left of a character whose bytes were cut apart. */
const NOT_WORDS: RegExp = /\[[^\]]*\]?|\([^)]*\)?|（[^）]*）?|【[^】]*】?|\*[^*]*\*|[♩-♬\uFFFD]/gu;
const MIN_LOOP_TOKENS: number = 24;
const MIN_LOOP_REPEATS: number = 4;

/** Where the tokens start to repeat one phrase up to their end, or their length if they do not. */
export function loopStart(ids: readonly number[]): number {
  for (let period = 1; period * MIN_LOOP_REPEATS <= ids.length; period++) {
    let start = ids.length - period;
    while (start > 0 && ids[start - 1] === ids[start - 1 + period]) start--;
    if (ids.length - start >= Math.max(MIN_LOOP_TOKENS, period * MIN_LOOP_REPEATS)) return start;
  }
  return ids.length;
}

/** "" unless the model believes that it heard speech, and believes its own words. */
export function spokenWords(hearing: Hearing): string {
  const isDoubted = Math.max(hearing.noSpeechProbability, hearing.unspokenProbability) > MAX_DOUBT;
  const floor = isDoubted ? MIN_LOG_PROBABILITY_IN_DOUBT : MIN_LOG_PROBABILITY;
  if (hearing.meanLogProbability < floor) return "";
  const words = hearing.text.replace(NOT_WORDS, " ").replace(/\s+/g, " ").trim();
  return /[\p{L}\p{N}]/u.test(words) ? words : "";
}
