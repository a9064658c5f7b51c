/** Picks a choice from told text. It is as likely as the events that would be its evidence, taken together. */
import { logSumExp, softmax } from "../maths.ts";
import { chooseInSteps } from "./choose.ts";
import { keywordsOf } from "./keywords.ts";
import { reportsAFact, withoutYesOrNo } from "./line-sense.ts";
import { mentionsLike } from "./mentions.ts";
import { excerptOf, type Hit, MAX_CHOICE_TERMS, type ToldSearch } from "./search-told.ts";
import { scoreOf } from "./signals.ts";
import { termsIn, termsOf } from "./terms.ts";
import type { Plan } from "./understand.ts";
import { readingOf } from "./verdict.ts";
import type { AnswerContext, Testimony } from "./witness.ts";

/** For a choice that a fact names, or that the order of events picks. */
const DIRECT_LOG_ODDS: number = 3;
const TIE_LOG_ODDS: number = 0.2;
const SHOWN_HITS: number = 2;

/** Whether some statement has every word by which a choice differs from the question. */
export function namedChoices(statements: readonly string[], { choices = [], question }: Plan): boolean[] {
  const asked = keywordsOf(question);
  const said = statements.map(keywordsOf);
  return choices.map((choice) => {
    const own = keywordsOf(withoutYesOrNo(choice)).filter((stem) => !asked.includes(stem));
    return own.length > 0 && said.some((stems) => own.every((stem) => stems.includes(stem)));
  });
}

/** Where no word tells the choices apart, the model reads the best events. */
export async function* weighChoices(
  context: AnswerContext,
  plan: Plan,
  search: ToldSearch,
  statements: readonly string[],
): AsyncGenerator<Testimony> {
  const { choices = [] } = plan;
  const { hits } = search;
  // Scores with and without the reranker's are on different scales.
  const isReranked = ({ signals }: Hit): boolean => signals.rerank !== undefined;
  const judged = hits.some(isReranked) ? hits.filter(isReranked) : hits;
  const named = namedChoices(statements, plan);
  const inOrder = choiceByOrder(context, plan, search);
  const logOdds = choices.map((_, choice) => {
    if (inOrder !== undefined) return DIRECT_LOG_ODDS * Number(choice === inOrder);
    const scores = judged.map(({ byChoice }) => scoreOf(byChoice[choice] ?? {}, context.stages));
    return logSumExp(scores) + DIRECT_LOG_ODDS * Number(named[choice]);
  });
  if (Math.max(...logOdds) - Math.min(...logOdds) >= TIE_LOG_ODDS)
    return yield { reading: readingOf(choices, softmax(logOdds)) };
  const notes = hits
    .slice(0, SHOWN_HITS)
    .sort((a, b) => a.line.startMs - b.line.startMs)
    .map((hit) => JSON.stringify(excerptOf(hit)));
  const shown = [`My notes, in time order:\n${notes.join("\n")}\n\n`];
  for await (const reading of chooseInSteps(context.models, shown, plan.timeless, choices)) yield { reading };
}

/** For "first" and "last", if at least two choices each have a line with all their words and the question's. */
function choiceByOrder(
  { memory }: AnswerContext,
  plan: Plan,
  { index, terms }: ToldSearch,
): number | undefined {
  const { choices = [], intent, question } = plan;
  if (intent.order === "any" || plan.choiceSpans) return undefined;
  // "Which came first, the tea or the toast?" lists its choices.
  const listed = termsIn(terms, new Set(choices.flatMap(keywordsOf)));
  const common = terms.filter((term) => !listed.includes(term));
  const distances = choices.map((choice) => {
    const own = termsOf(index, withoutYesOrNo(choice), MAX_CHOICE_TERMS, common);
    const like =
      own.length === 0
        ? []
        : mentionsLike(memory, index, [...common, ...own], (line) => reportsAFact(line, question), plan);
    return Math.min(...like.map(({ startMs }) => (intent.order === "first" ? startMs : -startMs)));
  });
  const least = Math.min(...distances);
  const isClear =
    distances.filter(Number.isFinite).length >= 2 &&
    distances.indexOf(least) === distances.lastIndexOf(least);
  return isClear ? distances.indexOf(least) : undefined;
}
