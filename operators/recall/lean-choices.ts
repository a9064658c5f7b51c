/** What the picture search adds to the model's reading of the choices, in log-odds. */
import { dot } from "../maths.ts";
import { POINTS_PER_PICTURE_COSINE, type Searcher } from "./retrieve.ts";
import type { Plan } from "./understand.ts";
import type { Sighting } from "./verdict.ts";

/** Both were chosen on the tuning questions. */
const LOG_ODDS = { perPoint: 0.1, forOrder: 2.5 } as const;
/** Below these, the best match of a choice, or of the question, may be anything. */
const LEAST_POINTS = { choice: 8, anchor: 10 } as const;
const AS_GOOD_POINTS: number = 1.5;
const SAME_HAPPENING_MS: number = 15_000;
const MAX_MATCHES: number = 64;

export async function leanings(
  searcher: Searcher,
  plan: Plan,
  { selected, ranked }: Record<"selected" | "ranked", readonly Sighting[]>,
): Promise<number[]> {
  const { choices = [], parsed } = plan;
  const views = selected.flatMap(({ keyframe }) => searcher.memory.pictureVectors(keyframe.id) ?? []);
  const inOrder = await choiceByOrder(searcher, plan, ranked);
  const leaning: number[] = [];
  for (const [place, choice] of choices.entries()) {
    const query = await searcher.models.embedPhrase(`${parsed.subject ?? parsed.topic} ${phraseOf(choice)}`);
    const points =
      views.length === 0 ? 0 : POINTS_PER_PICTURE_COSINE * Math.max(...views.map((view) => dot(view, query)));
    leaning.push(LOG_ODDS.perPoint * points + (place === inOrder ? LOG_ODDS.forOrder : 0));
  }
  return leaning;
}

function phraseOf(choice: string): string {
  return choice.replace(/^./u, (first) => first.toLowerCase());
}

/** The times of the matches that are as good as the best, in order. None if that is under `leastPoints`. */
function likelyTimes(matches: readonly { timeMs: number; score: number }[], leastPoints: number): number[] {
  const best = Math.max(...matches.map(({ score }) => score));
  const likely = best < leastPoints ? [] : matches.filter(({ score }) => score >= best - AS_GOOD_POINTS);
  return likely.map(({ timeMs }) => timeMs).sort((a, b) => a - b);
}

/** For "first", "last", "before" and "after": finds when each choice was seen, and lets code compare the times. */
async function choiceByOrder(
  { memory, models }: Searcher,
  plan: Plan,
  ranked: readonly Sighting[],
): Promise<number | undefined> {
  const { choices = [], parsed, intent } = plan;
  const isOfOrder = parsed.step || (intent.order !== "any" && !/^where\b/i.test(plan.question));
  const anchor = likelyTimes(
    ranked.map(({ keyframe, score }) => ({ ...keyframe, score })),
    LEAST_POINTS.anchor,
  );
  if (!isOfOrder || plan.choiceSpans || (parsed.step && anchor.length === 0)) return undefined;

  const times: number[][] = [];
  for (const choice of choices) {
    const found = await memory.searchPictures(
      await models.embedPhrase(phraseOf(choice)),
      MAX_MATCHES,
      plan.toMs,
      plan.fromMs,
    );
    times.push(
      likelyTimes(
        found.map(({ timeMs, score }) => ({ timeMs, score: POINTS_PER_PICTURE_COSINE * score })),
        LEAST_POINTS.choice,
      ),
    );
  }
  if (times.filter(({ length }) => length > 0).length < 2) return undefined;
  const endMs = anchor.at(-1) ?? 0;
  const startMs = anchor.find((timeMs) => endMs - timeMs <= SAME_HAPPENING_MS) ?? 0;
  const distances = times.map((own) => {
    if (!parsed.step) return Math.min(...own.map((timeMs) => (intent.order === "first" ? timeMs : -timeMs)));
    const gapsMs = own.map((timeMs) => (parsed.step === "after" ? timeMs - endMs : startMs - timeMs));
    return Math.min(...gapsMs.filter((gapMs) => gapMs > 0));
  });
  const least = Math.min(...distances);
  const isClear = Number.isFinite(least) && distances.indexOf(least) === distances.lastIndexOf(least);
  return isClear ? distances.indexOf(least) : undefined;
}
