/** One question: parse, retrieve, select, check that its subject was seen, look, answer. */
import type { PictureSource } from "../describe/pictures.ts";
import { localTime } from "../local-time.ts";
import { indexOfMax } from "../maths.ts";
import type { MemoryReader } from "../memory.ts";
import type { LargeModels } from "../models.ts";
import type { StreamKeeper } from "../retain/stream-keeper.ts";
import { MIN_PRESENCE, presenceInPictures, presenceInText } from "./check-subject.ts";
import { chooseInSteps } from "./choose.ts";
import { keywordsOf } from "./keywords.ts";
import { look } from "./look.ts";
import { parseQuestion } from "./parse-question.ts";
import { newestSightings, retrieve, retrieveByWords } from "./retrieve.ts";
import { selectKeyframes } from "./select-keyframes.ts";
import { notSeen, type Question, type Sighting, type Verdict, verdictOn } from "./verdict.ts";

export interface AnswerContext extends PictureSource {
  memory: MemoryReader;
  models: LargeModels;
  stream?: Pick<StreamKeeper, "view"> | undefined;
}

export interface Draft {
  verdict: Verdict;
  partial: boolean;
}

const MAX_ANSWER_TOKENS: number = 32;
/** Generation stops this long before the deadline, so that its words still arrive. */
const REPLY_MARGIN_MS: number = 100;
const UNCHECKED_CONFIDENCE: number = 0.1;

/** Needs no model, so there is an answer however short the deadline. */
export function firstDraft(memory: MemoryReader, question: Question): Draft {
  const sightings = retrieveByWords(memory, question.question, question.untilMs);
  if (sightings.length > 0) return quoteDescription(sightings, question);
  return { verdict: { ...notSeen(0), answer: "Nothing found in the time allowed." }, partial: true };
}

/** Yields after each costly step. The last draft is the answer. */
export async function* answerInSteps(
  context: AnswerContext,
  asked: Question,
  leftMs: () => number,
): AsyncGenerator<Draft> {
  const { question, choices, untilMs } = asked;
  const mayLook = asked.reads !== "text";
  const parsed = parseQuestion(question);
  const ranked = parsed.topic
    ? await retrieve(context, asked, parsed.topic)
    : newestSightings(context.memory, untilMs);
  const selected = selectKeyframes(context.memory, ranked, parsed, untilMs);
  if (selected.length === 0) return yield { verdict: notSeen(1), partial: false };
  const sightings = [...selected, ...ranked];
  yield quoteDescription(sightings, asked);

  const checkPresence = mayLook ? presenceInPictures : presenceInText;
  const presence = parsed.subject ? await checkPresence(context, parsed.subject, untilMs) : 1;
  if (presence < MIN_PRESENCE) return yield { verdict: notSeen(1 - presence), partial: false };

  if (parsed.asksForTime && !choices) {
    const answer = `At ${localTime((selected[0] as Sighting).keyframe.timeMs)}.`;
    return yield {
      verdict: verdictOn(sightings, { answer, choice: null, confidence: presence }),
      partial: false,
    };
  }
  await using seen = await look(context, asked, { selected, sightings }, leftMs);
  const { model, shown, partial } = seen;
  if (seen.sightings.length === 0)
    return yield partial ? quoteDescription(sightings, asked) : { verdict: notSeen(0), partial };
  if (choices) {
    let verdict = notSeen(0);
    for await (const reading of chooseInSteps(model, shown, question, choices)) {
      verdict = verdictOn(seen.sightings, { ...reading, confidence: reading.confidence * presence });
      yield { verdict, partial: true };
    }
    return yield { verdict, partial };
  }
  // Asked in the user's words, the model names the room, or where the thing was at first.
  const [text, replyStart] =
    parsed.whereIs && mayLook
      ? [`Where exactly is the ${parsed.whereIs} at the end of the video?`, `The ${parsed.whereIs}`]
      : [`${question}\nGive a very brief answer.`, ""];
  const reply = await model.generate(
    { parts: [...shown, text], replyStart },
    { lane: "question", maxTokens: MAX_ANSWER_TOKENS, maxSentences: 1, withinMs: leftMs() - REPLY_MARGIN_MS },
  );
  if (reply.text.trim() === "")
    return yield { ...quoteDescription(seen.sightings, asked), partial: partial || reply.outOfTime };
  const reading = {
    answer: (replyStart + reply.text).trim(),
    choice: null,
    confidence: reply.certainty * presence,
  };
  yield { verdict: verdictOn(seen.sightings, reading), partial: partial || reply.outOfTime };
}

/** The best event's own words, and the choice that shares most of them, if any does. */
function quoteDescription(sightings: readonly Sighting[], { choices = [] }: Question): Draft {
  const text = sightings[0]?.event.text ?? "";
  const words = keywordsOf(text);
  const shared = choices.map((choice) => keywordsOf(choice).filter((word) => words.includes(word)).length);
  const choice = shared.some(Boolean) ? indexOfMax(shared) : null;
  const answer = choices[choice ?? -1] ?? (text || "See the keyframe.");
  return {
    verdict: verdictOn(sightings, { answer, choice, confidence: UNCHECKED_CONFIDENCE }),
    partial: true,
  };
}
