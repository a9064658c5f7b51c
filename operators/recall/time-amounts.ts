/** Numbers and lengths of time, as English writes them. */

export const SECOND_MS: number = 1000;
export const MINUTE_MS: number = 60 * SECOND_MS;
export const HOUR_MS: number = 60 * MINUTE_MS;
export const DAY_MS: number = 24 * HOUR_MS;

const BELOW_TWENTY: readonly string[] = `zero one two three four five six seven eight nine ten eleven twelve
  thirteen fourteen fifteen sixteen seventeen eighteen nineteen`.split(/\s+/);
const TENS: readonly string[] = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");

/** By a unit's first letters. */
const UNITS_MS: readonly (readonly [string, number])[] = [
  ["s", SECOND_MS],
  ["mi", MINUTE_MS],
  ["h", HOUR_MS],
  ["d", DAY_MS],
  ["w", 7 * DAY_MS],
  ["mo", 30 * DAY_MS],
];

// The exported patterns capture nothing, so that other patterns can hold them.
const SPELT: string = `(?:${TENS.join("|")})(?:[- ](?:${BELOW_TWENTY.slice(1, 10).join("|")}))?|${BELOW_TWENTY.join("|")}`;
const NUMBER: string = String.raw`(?:\d{1,4}(?:\.\d{1,3})?(?!\d)|(?:${SPELT})\b)`;
export const VAGUE_AMOUNT: string = "(?:(?:a )?few|several|(?:a )?couple(?: of)?)";
const FRACTION: string = "(?:(?:a )?half(?: an?)?|(?:a |three )?quarters? of an?)";
const AMOUNT: string = `(?:${VAGUE_AMOUNT}|${FRACTION}|${NUMBER}(?: and a half|(?: ?[-–] ?| to | or )${NUMBER})?|an?(?= ))`;
export const UNIT: string = String.raw`(?:(?:second|sec|minute|min|hour|hr|day|week|month)s?|(?<=\d ?)[hs])(?![a-z])`;
export const DURATION: string = `(?:${AMOUNT}[- ]?${UNIT}(?: and a half)?(?:,? ?(?:and )?${NUMBER} ?${UNIT}){0,2})`;
export const HEDGE: string = "(?:about|around|roughly|approximately|nearly|almost|some)";

const TERMS: RegExp = new RegExp(`(${AMOUNT})[- ]?(${UNIT})( and a half)?`, "g");
const NUMBERS: RegExp = new RegExp(String.raw`\b${NUMBER}`, "g");
/** "A second" before a noun is an ordinal. */
const LENGTH: RegExp = new RegExp(String.raw`\b(?!a second (?!ago|or\b)[a-z])(${DURATION})( ago\b)?`);
const COUNT: RegExp = new RegExp(
  String.raw`\b(${NUMBER}) (?:times?|occasions?)\b|^(?:(?:${HEDGE}|only|just|exactly) )?(${NUMBER})\W*$`,
);

/** Reads digits, or words up to ninety-nine. */
export function numberOf(words: string): number {
  if (/^\d/.test(words)) return Number(words);
  return words
    .split(/[- ]/)
    .reduce(
      (sum, word) => sum + (TENS.includes(word) ? 20 + 10 * TENS.indexOf(word) : BELOW_TWENTY.indexOf(word)),
      0,
    );
}

/** A range counts as its middle. */
function amountOf(words: string): number {
  if (/few|several/.test(words)) return 3;
  if (words.includes("couple")) return 2;
  if (words.includes("quarter")) return words.startsWith("three") ? 0.75 : 0.25;
  const half = words.includes("half") ? 0.5 : 0;
  const numbers = (words.match(NUMBERS) ?? []).map(numberOf);
  if (numbers.length === 0) return half || 1;
  return numbers.reduce((sum, number) => sum + number) / numbers.length + half;
}

/** The length of lower-case text that matched DURATION. */
export function lengthMsOf(duration: string): number {
  let totalMs = 0;
  for (const [, amount = "", unit = "", half] of duration.matchAll(TERMS)) {
    const unitMs = UNITS_MS.find(([start]) => unit.startsWith(start))?.[1] ?? 0;
    totalMs += (amountOf(amount) + (half ? 0.5 : 0)) * unitMs;
  }
  return Math.round(totalMs);
}

export function singleSpaced(text: string): string {
  return text.replace(/\s+/g, " ").replaceAll("’", "'").trim();
}

/** Milliseconds in text such as "About 20 minutes". "20 minutes ago" is a time and not a length. */
export function durationIn(text: string): number | undefined {
  const [, duration, ago] = LENGTH.exec(singleSpaced(text).toLowerCase()) ?? [];
  return duration && !ago ? lengthMsOf(duration) : undefined;
}

/** The number of occasions in text such as "Twice", "3 times" or "Three". */
export function countIn(text: string): number | undefined {
  const lower = singleSpaced(text).toLowerCase();
  if (/\bnever\b|\bnot (?:even )?once\b|^(?:none|not at all)\W*$/.test(lower)) return 0;
  const adverb = /\b(?:(?<!\bat )once|twice|thrice)\b/.exec(lower)?.[0];
  if (adverb) return ["once", "twice", "thrice"].indexOf(adverb) + 1;
  const [, times, alone] = COUNT.exec(lower) ?? [];
  const number = times ?? alone;
  return number === undefined ? undefined : numberOf(number);
}

/** Rounded to its two largest units: "1 h 5 min", "40 s". */
export function sayDuration(lengthMs: number): string {
  const pairs = [
    ["min", 60, "s", SECOND_MS],
    ["h", 60, "min", MINUTE_MS],
    ["d", 24, "h", HOUR_MS],
  ] as const;
  const [large, smallPerLarge, small, smallMs] =
    pairs.find(
      ([, perLarge, , unitMs]) => Math.round(lengthMs / unitMs) < perLarge * (unitMs === SECOND_MS ? 60 : 24),
    ) ?? pairs[2];
  const smallCount = Math.max(0, Math.round(lengthMs / smallMs));
  const [whole, left] = [Math.floor(smallCount / smallPerLarge), smallCount % smallPerLarge];
  if (whole === 0) return `${left} ${small}`;
  return left === 0 ? `${whole} ${large}` : `${whole} ${large} ${left} ${small}`;
}
