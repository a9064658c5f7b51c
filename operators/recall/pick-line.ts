/** The search ranks events. This picks the one line that answers, and quotes it. */
import { type Line, lineText } from "../lines.ts";
import { indexOfMax } from "../maths.ts";
import type { MemoryEvent } from "../memory.ts";
import { keywordsOf, stemSetOf } from "./keywords.ts";
import { edgeOf, hasTheRightActor, placesAThing, reportsAFact } from "./line-sense.ts";
import { type LineMention, mentionOf, mentionsLike } from "./mentions.ts";
import type { Hit, ToldSearch } from "./search-told.ts";
import { rarityOf, termsIn } from "./terms.ts";
import { asksForADate, type Plan } from "./understand.ts";
import type { AnswerContext } from "./witness.ts";

export interface PickedLine {
  best: LineMention;
  /** It is of the very kind asked for: a promise, or where the thing was. */
  isDirect: boolean;
  /** Every line like it, in time order. */
  mentions(): LineMention[];
}

const JUDGED_HITS: number = 3;
const MAX_JUDGED_LINES: number = 8;
/** For each logit that the reranker gives a line. It is small, so that the order of the events mostly stands. */
const LINE_LOG_ODDS: number = 0.2;
/** These ask for code to count or date what was done, so a line that only has the words must not pass. */
const COUNTED: ReadonlySet<string> = new Set(["time", "count", "duration"]);

/** The search must have a hit. Undefined if no line reports what is to be counted or dated. */
export async function pickLine(
  context: AnswerContext,
  plan: Plan,
  search: ToldSearch,
): Promise<PickedLine | undefined> {
  const { intent, parsed, choices } = plan;
  const promised = intent.asks === "promise" && !choices ? promiseIn(search) : undefined;
  const judged = promised ?? (await judgeLines(context, plan, search));
  const order =
    intent.order === "any" && (intent.asks === "time" || parsed.whereIs) ? "latest" : intent.order;
  const endOf = (some: readonly LineMention[]): LineMention | undefined =>
    some.at(order === "first" ? 0 : -1);
  const placings = placingsOf(context, plan, search);
  const placed = endOf(placings);
  if (placed) return { best: placed, isDirect: true, mentions: (): LineMention[] => placings };

  const isCounted = COUNTED.has(intent.asks) && !choices && !asksForADate(plan);
  // Choices say more about which occasion is meant than "last" does.
  const isOrdered = order !== "any" && !choices && !plan.isAnchored && !promised;
  const like = isCounted || isOrdered ? mentionsOf(context, plan, search, judged, isCounted) : undefined;
  if (isCounted && like?.length === 0) return undefined;
  return {
    best: (like && (isOrdered ? endOf(like) : like.at(-1))) ?? mentionOf(judged),
    isDirect: !!promised,
    mentions: (): LineMention[] => like ?? mentionsOf(context, plan, search, judged, false),
  };
}

/** "Where did I leave the keys?" is about the keys, whatever was done with them. */
function placingsOf({ memory }: AnswerContext, plan: Plan, { index, terms }: ToldSearch): LineMention[] {
  const sought = termsIn(terms, new Set(keywordsOf(plan.sought ?? "")));
  // What Ana says of the soup does not tell where Ana is.
  const isOfIt = ({ text }: Line): boolean =>
    /^I(?:['’]m| am) /.test(text) || termsIn(sought, stemSetOf(text)).length > 0;
  return sought.length === 0
    ? []
    : mentionsLike(memory, index, sought, (line) => isOfIt(line) && placesAThing(line), plan);
}

/** A like line has every word of the question that the best line has. Talk of a thing is not the doing of it. */
function mentionsOf(
  { memory }: AnswerContext,
  plan: Plan,
  { index, terms }: ToldSearch,
  best: Hit,
  needsObject: boolean,
): LineMention[] {
  const object = termsIn(terms, new Set(keywordsOf(plan.parsed.topic).slice(-1)));
  // Tea is not beer, unless the reranker takes the line for an answer.
  const required = needsObject && (best.signals.rerank ?? 0) <= 0 ? object : [];
  const wanted = [...new Set([...termsIn(terms, stemSetOf(lineText(best.line))), ...required])];
  if (wanted.length === 0) return [mentionOf(best)];
  const allows = (line: Line, event: MemoryEvent): boolean =>
    (line.kind === "speech") === (best.line.kind === "speech") &&
    reportsAFact(line, plan.question) &&
    hasTheRightActor(line, event, plan.question);
  const like = mentionsLike(memory, index, wanted, allows, plan);
  if (plan.intent.asks !== "duration" || object.length === 0 || like.length === 0) return like;
  // "I finish the book" ends the reading of it.
  const ends = mentionsLike(
    memory,
    index,
    object,
    (line, event) => edgeOf(line) === "end" && allows(line, event),
    plan,
  );
  return [...like, ...ends].sort((a, b) => a.startMs - b.startMs);
}

/** A plan that was too vague to become a fact, such as "I'll fix it". It must have every word asked that the memory has. */
function promiseIn({ hits, terms }: ToldSearch): Hit | undefined {
  const wanted = terms.filter(
    ({ stems, isFound }) => isFound || !/^(?:promis|plan|agre|intend|need|suppos)/.test(stems[0] ?? ""),
  );
  for (const hit of wanted.length > 0 ? hits : []) {
    const keyLines = hit.event.passages
      .flatMap((passage) => passage.keyLines)
      .filter((line) => hit.lines.includes(line));
    const line = keyLines.findLast(
      (said) => termsIn(wanted, stemSetOf(lineText(said))).length === wanted.length,
    );
    if (line) return { ...hit, line };
  }
  return undefined;
}

async function judgeLines(
  { models, stages }: AnswerContext,
  plan: Plan,
  { hits, terms }: ToldSearch,
): Promise<Hit> {
  if (plan.choices || terms.length === 0 || !stages.includes("rerank")) return hits[0] as Hit;
  const candidates = hits
    .slice(0, JUDGED_HITS)
    .flatMap((hit) =>
      hit.lines.map((line) => ({ ...hit, line, words: rarityOf(termsIn(terms, stemSetOf(lineText(line)))) })),
    )
    .sort((a, b) => b.words - a.words)
    .slice(0, MAX_JUDGED_LINES);
  const logits = await models.rerank(
    plan.timeless,
    candidates.map(({ line }) => lineText(line)),
  );
  return candidates[
    indexOfMax(logits.map((logit, at) => LINE_LOG_ODDS * logit + (candidates[at] as Hit).score))
  ] as Hit;
}

/** A question that was heard is quoted with its reply. */
export function quote({ event, line }: LineMention): string {
  const reply = line.text.endsWith("?")
    ? event.lines.find(({ kind, startMs }) => kind === "speech" && startMs > line.startMs)
    : undefined;
  const said = ({ kind, speaker, text }: Line): string =>
    kind === "speech" ? `${speaker ?? "Someone"} said: “${text}”` : lineText({ speaker, text });
  return [line, ...(reply ? [reply] : [])].map(said).join(" ");
}
