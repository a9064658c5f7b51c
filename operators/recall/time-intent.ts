/** Reads what a question wants to know about time, and sets its topic apart from the words that say so. */
import { contentWordsOf } from "./keywords.ts";
import { DURATION, singleSpaced } from "./time-amounts.ts";
import { findTimePhrase, mended } from "./time-phrases.ts";

export interface TimeIntent {
  asks: "time" | "count" | "duration" | "habit" | "promise" | "summary" | "speaker" | "words" | "other";
  order: "first" | "latest" | "any";
  /** Another event that the one sought came before or after. */
  anchor?: { side: "before" | "after"; clause: string; rest: string };
  /** A clause that only sets the present scene. */
  present?: string;
  /** The question without `present` and the words for order and intent. It keeps its time phrase and anchor. */
  rest: string;
}

/** Any moment serves to tell whether words are a time phrase. */
const SOME_MOMENT_MS: number = Date.UTC(2024, 5, 15);

const AUXILIARY: string = "(?:did|do|does|was|were|is|are|am|have|has|had|will|would|should|can|could)";
const QUESTION_WORD: string = "(?:what|where|who|whom|whose|which|why|how|when)";
const QUESTION_START: string = String.raw`(?:(?:(?:at|in|on|to|with|for|from) )?${QUESTION_WORD}|${AUXILIARY})\b`;
const SAYING: string =
  "(?:say|says|said|saying|ask|asks|asked|asking|tell|tells|told|telling|(?:mention|suggest|answer|shout|explain|talk|discuss)(?:s|ed|ing)?|propos(?:e|ed)|repl(?:y|ied)|speak|spoke)";
const HABIT: string =
  "usually|always|normally|typically|generally|habitually|regularly|most often|often|tends? to";

const ASKS: readonly (readonly [TimeIntent["asks"], RegExp])[] = (
  [
    ["count", "how (?:many times|often|frequently)|on how many occasions"],
    [
      "time",
      String.raw`(?:^|, )(?:since )?when(?:'s| ${AUXILIARY}|\W*$)|(?:what|which) (?:time|day|date)|how (?:long|many \w+) ago|how long (?:is it|has it been) since`,
    ],
    [
      "duration",
      "how long (?:did|do|does|have|has|had|was|were)|for how long|how much time|how many (?:seconds|minutes|hours|days)",
    ],
    [
      "speaker",
      String.raw`who(?: (?:first|last|just|else|was|has|had|was it that|was the (?:\w+ ){1,2}(?:to|who|that)))? ${SAYING}`,
    ],
    [
      "promise",
      [
        "promis(?:e|es|ed|ing)",
        String.raw`(?:i|we|who|(?:did|do|does)(?: \w+){1,2})(?: still)? (?:plans?|agree|intend|(?:needs?|have|has|had) to)`,
        "(?:planned|planning|agreed|intended|(?:needed|supposed|meant) to)",
        "(?:my|our|the|'s) plans? (?:for|to)|(?:my|our) plans?|to-dos?",
        "(?:say|said) (?:i|we|he|she|they)(?: would|'d)",
      ].join("|"),
    ],
    [
      "habit",
      String.raw`${HABIT}|favou?rite|habits?|routine|usual|prefers?|(?:do|does|doesn't|don't) (?!.*\b(?:look|sound|feel|smell|taste|seem)s? like)(?:\w+ ){1,3}(?:like|love|enjoy|dislike|hate)|who (?:likes|loves|enjoys|dislikes|hates)`,
    ],
    ["words", String.raw`what(?: \w+)? ${AUXILIARY} (?:[\w']+ ){0,4}?${SAYING}`],
  ] as const
).map(([asks, pattern]) => [asks, new RegExp(String.raw`(?:^|\b)(?:${pattern})(?!\w)`, "i")]);

const SUMMARY: RegExp =
  /^(?:what(?: all| else)? (?:(?:did|have|had|was|were) (?:i|we) (?:been )?(?:do|done|doing|get done|(?:get )?up to)|(?:has )?happened|went on|was (?:happening|going on))|(?:summari[sz]e|recap|(?:give me )?a summary of)(?: (?:my|the) (?:day|morning|afternoon|evening|week)| what (?:i did|happened))?|how was my (?:day|morning|afternoon|evening|week))\W*$/i;

const FIRST: RegExp =
  /\b(?:(?:for )?(?:the )?(?:very )?first time|at first|(?:the )?(?:very )?first(?! (?:aid|floor|class|name)\b)|earliest|originally|initially)\b/gi;
const LATEST: RegExp =
  /\b(?:(?:for )?(?:the )?(?:very )?(?:last|previous|most recent) time|(?:the )?(?:last(?! (?:name|night|evening|week|weekend|month|year|\w+day)\b)|latest|most recent(?:ly)?)|recently|in the end)\b/gi;
const INTENT_WORDS: RegExp = new RegExp(
  String.raw`\b(?:how (?:many times|often|frequently|long ago|much time)|(?:for )?how long|(?:at |on )?(?:what|which) (?:time|day|date)|${HABIT})\b|^when\b(?:'s)?`,
  "gi",
);

const STARTS_QUESTION: RegExp = new RegExp(`^${QUESTION_START}`, "i");
const LAST_QUESTION: RegExp = new RegExp(
  `^(.+?)(?:[.!;:,]| [-–—]) (?:(?:so|and|but) )?(${QUESTION_START}.*)$`,
  "i",
);
const IN_PRESENT: RegExp =
  /\b(?:now|currently|am|is|are)\b|'(?:m|re)\b|^(?:i|we) (?:see|need|want|have|can't)\b/i;
const SIDE: string = `(?:(?:just|right|shortly|immediately|soon|${DURATION}) )?(before|after|prior to)`;
const LEADING_ANCHOR: RegExp = new RegExp(
  `^${SIDE} (.+?)(?:, (?=${QUESTION_START})| (?=${QUESTION_WORD} ))(.+)$`,
  "i",
);
const TRAILING_ANCHOR: RegExp = new RegExp(
  String.raw`(?<!\b(?:look|looks|looked|looking|named))(?:,? )${SIDE} (?=([^?!]+?)([.?!]*)$)`,
  "gi",
);

export function timeIntentOf(question: string): TimeIntent {
  const { present, asked } = splitPresent(singleSpaced(question));
  const anchor = anchorOf(asked);
  // The anchor's own words, as in "after I first called", say nothing about what is asked.
  const main = anchor?.rest ?? asked;
  const timeless = findTimePhrase(main, SOME_MOMENT_MS)?.rest ?? main;
  const order = orderOf(timeless);
  const isSummary = order === "any" && !anchor && SUMMARY.test(timeless);
  const mainClause = timeless.replace(/(?<=\w) (?:when|while) .*/i, "");
  const asks = isSummary ? "summary" : (ASKS.find(([, pattern]) => pattern.test(mainClause))?.[0] ?? "other");
  return { asks, order, ...(anchor && { anchor }), ...(present && { present }), rest: topicOf(asked, order) };
}

function orderOf(text: string): TimeIntent["order"] {
  if (text.search(FIRST) >= 0) return "first";
  return text.search(LATEST) >= 0 ? "latest" : "any";
}

function topicOf(text: string, order: TimeIntent["order"]): string {
  const orderWords = { first: FIRST, latest: LATEST, any: undefined }[order];
  const phrase = findTimePhrase(text, SOME_MOMENT_MS)?.phrase ?? "";
  const phraseStart = phrase ? text.indexOf(phrase) : -1;
  const unordered = orderWords
    ? text.replace(orderWords, (words: string, at: number) =>
        phraseStart >= 0 && at >= phraseStart && at < phraseStart + phrase.length
          ? words
          : linkFor(words, text.slice(at + words.length)),
      )
    : text;
  return mended(unordered.replace(INTENT_WORDS, ""));
}

/** "The last time I went" still needs a word to join its clause to the question. */
function linkFor(orderWords: string, following: string): string {
  return /time$/i.test(orderWords) && /^ (?:i|we|he|she|they) /i.test(following) ? "when" : "";
}

function splitPresent(text: string): { present?: string; asked: string } {
  const [, scene, asked] = LAST_QUESTION.exec(text) ?? [];
  if (!scene || !asked || !IN_PRESENT.test(scene)) return { asked: text };
  const isPartOfQuestion =
    STARTS_QUESTION.test(scene) || /^(?:before|after|if|while|whenever)\b/i.test(scene);
  return isPartOfQuestion ? { asked: text } : { present: scene, asked };
}

function anchorOf(text: string): TimeIntent["anchor"] {
  const [, leadingSide, leadingClause, question] = LEADING_ANCHOR.exec(text) ?? [];
  if (leadingSide && leadingClause && question && isEvent(leadingSide, leadingClause))
    return { side: sideOf(leadingSide), clause: leadingClause, rest: question };
  for (const { 1: side = "", 2: clause = "", 3: mark = "", index } of text.matchAll(TRAILING_ANCHOR)) {
    if (isEvent(side, clause)) return { side: sideOf(side), clause, rest: text.slice(0, index) + mark };
  }
  return undefined;
}

function sideOf(word: string): "before" | "after" {
  return word.toLowerCase() === "after" ? "after" : "before";
}

/** False for "before noon", for the end of "the day before yesterday", and for "before that". */
function isEvent(side: string, clause: string): boolean {
  if (contentWordsOf(clause).length === 0 || /^(?:yesterday|last\W*$)/i.test(clause)) return false;
  const phrase = findTimePhrase(`${sideOf(side)} ${clause}`, SOME_MOMENT_MS)?.phrase ?? "";
  return !phrase.startsWith(sideOf(side));
}
