/** Answers from keyframes: retrieve, select, check that the subject was seen, and look. */

import { softmax } from "../maths.ts";
import { presenceInPictures } from "./check-subject.ts";
import { chooseInSteps } from "./choose.ts";
import { leanings } from "./lean-choices.ts";
import { look } from "./look.ts";
import { newestSightings, retrieve } from "./retrieve.ts";
import { selectKeyframes } from "./select-keyframes.ts";
import { writeBriefly } from "./speak.ts";
import type { Plan } from "./understand.ts";
import { groundsOf, readingOf, type Sighting } from "./verdict.ts";
import type { AnswerContext, Mention, Testimony, Witness } from "./witness.ts";

/** A keyframe within this many points of the best is counted as showing the same thing. */
const LIKE_POINTS: number = 2;
/** Fitted, so that the probability of a choice is about how often it is right. */
const CHOICE_TEMPERATURE: number = 0.8;
const SAME_OCCASION_MS: number = 15_000;

export interface Sight {
  /** Best first. */
  ranked: Sighting[];
  selected: Sighting[];
}

export async function searchSight(context: AnswerContext, plan: Plan): Promise<Sight> {
  const { memory } = context;
  const { topic } = plan.parsed;
  const newest = newestSightings(memory, plan);
  const ranked = topic && newest.length > 0 ? await retrieve(context, plan.timeless, topic, plan) : newest;
  const isAfterAnchor = plan.isAnchored && plan.nearMs <= plan.fromMs;
  const parsed = isAfterAnchor ? { ...plan.parsed, sighting: "first" as const } : plan.parsed;
  return { ranked, selected: selectKeyframes(memory, ranked, parsed, plan) };
}

export async function witnessSight(
  context: AnswerContext,
  plan: Plan,
  sight: Sight,
): Promise<Witness | undefined> {
  const { ranked, selected } = sight;
  const [best] = selected;
  if (!best) return undefined;
  const { subject } = plan.parsed;
  const leastScore = (ranked[0] as Sighting).score - LIKE_POINTS;
  return {
    ...groundsOf([...selected, ...ranked]),
    presence: subject ? await presenceInPictures(context, subject, plan) : 1,
    best: mentionOf(best),
    mentions: (): Mention[] =>
      ranked
        .filter(({ score }) => score >= leastScore)
        .map(mentionOf)
        .sort((a, b) => a.startMs - b.startMs),
    sameOccasionMs: SAME_OCCASION_MS,
    facts: [],
    keyframeIds: selected
      .toSorted((a, b) => a.keyframe.timeMs - b.keyframe.timeMs)
      .map(({ keyframe }) => keyframe.id),
    testify: (leftMs: () => number): AsyncGenerator<Testimony> => testify(context, plan, sight, leftMs),
  };
}

/** A keyframe stands for the time up to the next. */
function mentionOf({ event, keyframe }: Sighting): Mention {
  const next = event.keyframes.find(({ timeMs }) => timeMs > keyframe.timeMs);
  return { startMs: keyframe.timeMs, endMs: next?.timeMs ?? event.endMs, event };
}

async function* testify(
  context: AnswerContext,
  plan: Plan,
  { selected, ranked }: Sight,
  leftMs: () => number,
): AsyncGenerator<Testimony> {
  const { timeless, choices, parsed } = plan;
  await using seen = await look(context, plan, { selected, sightings: [...selected, ...ranked] }, leftMs);
  const { model, shown, partial } = seen;
  const grounds = groundsOf(seen.sightings);
  if (seen.sightings.length === 0) {
    if (!partial) yield { reading: { answer: "", choice: null, confidence: 0 }, grounds };
    return;
  }
  if (choices) {
    // The stream is judged by what its cache holds, so it gets no help.
    const leaning = plan.memory === "stream" ? [] : await leanings(context, plan, { selected, ranked });
    for await (const { probabilities = [] } of chooseInSteps(model, shown, timeless, choices)) {
      const logOdds = probabilities.map(
        (share, choice) => (Math.log(share) + (leaning[choice] ?? 0)) / CHOICE_TEMPERATURE,
      );
      yield { reading: readingOf(choices, softmax(logOdds)), grounds, partial };
    }
    return;
  }
  // Asked in the user's words, the model names the room, or where the thing was at first.
  const [text, replyStart] = parsed.whereIs
    ? [`Where exactly is the ${parsed.whereIs} at the end of the video?`, `The ${parsed.whereIs}`]
    : [`${timeless}\nGive a very brief answer.`, ""];
  const written = await writeBriefly(model, { parts: [...shown, text], replyStart }, leftMs);
  if (written) yield { ...written, grounds, partial: partial || written.partial };
}
