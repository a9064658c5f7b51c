/** Decides "not seen". Retrieval always has a best match, and a model that is asked "where?" always names a place. */
import { pictureOf } from "../describe/pictures.ts";
import type { AnswerContext } from "./answer.ts";
import { keywordsOf } from "./keywords.ts";
import { POINTS_PER_PICTURE_COSINE } from "./retrieve.ts";

/** A logistic fit to things present in and absent from test footage; docs/accuracy.md has the method. */
const ODDS = { perPoint: 0.78, perYesLogit: 0.62, base: -5.33 } as const;
/** Below this a thing is "not seen". It is under a half, since denying a small thing that was there is the worse mistake. */
export const MIN_PRESENCE: number = 0.25;
/** From here on, the model's look is not worth its time. */
const SURE_POINTS: number = 7.5;
const MAX_CHECKED_KEYFRAMES: number = 2;

/** The probability that a thing was ever in a keyframe. */
export async function presenceInPictures(
  context: AnswerContext,
  subject: string,
  untilMs: number,
): Promise<number> {
  const { memory, models } = context;
  const query = await models.embedPhrase(`a photo of ${subject}`);
  const matches = await memory.searchPictures(query, MAX_CHECKED_KEYFRAMES, untilMs);
  const points = POINTS_PER_PICTURE_COSINE * (matches[0]?.score ?? Number.NEGATIVE_INFINITY);
  const presenceAt = (yesLogit: number): number =>
    1 / (1 + Math.exp(-(ODDS.base + ODDS.perPoint * points + ODDS.perYesLogit * yesLogit)));
  if (points >= SURE_POINTS) return presenceAt(0);

  let presence = 0;
  for (const { keyframeId } of matches) {
    const picture = await pictureOf(context, keyframeId, "question");
    const [yes, no] = await models.score(
      { parts: [picture, `Is there a ${subject} in the image?\nAnswer yes or no.`] },
      ["Yes", "No"],
    );
    presence = Math.max(presence, presenceAt((yes?.[0] as number) - (no?.[0] as number)));
    if (presence >= MIN_PRESENCE) break;
  }
  return presence;
}

/** The same from descriptions alone: the share of the subject's words that any of them uses. */
export function presenceInText({ memory }: AnswerContext, subject: string, untilMs: number): number {
  const words = keywordsOf(subject);
  return (
    words.filter((word) => memory.eventsWithWord(word, 1, untilMs).length > 0).length /
    Math.max(words.length, 1)
  );
}
