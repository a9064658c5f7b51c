import { stemsOf } from "../../../operators/recall/keywords.ts";
import { isRightChoice, isRightText, type Placing, placingOf } from "../scoring.ts";
import type { Reply } from "./agent.ts";
import type { Scene } from "./scenes.ts";
import type { WalkQuestion } from "./walk-questions.ts";

export interface Grade {
  /** 5 if the answer and the cited frame are both right, else 1. */
  score: 1 | 5;
  answerRight: boolean;
  citedFrame: string | null;
  /** Only for a question with a labelled position. */
  position: Placing | undefined;
}

export function gradeOf({ format, graph }: Scene, question: WalkQuestion, reply: Reply): Grade {
  const { answer, choices, evidenceFrames } = question;
  const answerRight =
    format === "published" && answer !== null
      ? reply.found && hasWordsOf(answer, reply.answer)
      : (choices ? isRightChoice : isRightText)(question, reply);
  const citedFrame = graph.frames[reply.node ?? -1]?.name ?? null;
  const needsFrame = answer !== null && evidenceFrames.length > 0;
  const frameRight = !needsFrame || evidenceFrames.some((name) => name === citedFrame);
  return {
    score: answerRight && frameRight ? 5 : 1,
    answerRight,
    citedFrame,
    position: placingOf(question, reply),
  };
}

/** Every content word of the reference, by its stem. One with none, such as "off", needs all its words. */
function hasWordsOf(reference: string, prediction: string): boolean {
  const everyWordOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const wordsOf = stemsOf(reference).length > 0 ? stemsOf : everyWordOf;
  const [needed, given] = [wordsOf(reference), wordsOf(prediction)];
  return needed.length > 0 && needed.every((word) => given.includes(word));
}
