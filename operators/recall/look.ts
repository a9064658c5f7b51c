/** Gets the model ready to answer from the memory that a question names. */
import type { LanguageModel, Prompt } from "../models.ts";
import { SAME_HAPPENING_POINTS } from "./select-keyframes.ts";
import { showKeyframes } from "./show.ts";
import type { Question, Sighting } from "./verdict.ts";
import type { AnswerContext } from "./witness.ts";

export interface Look extends AsyncDisposable {
  model: LanguageModel;
  /** What goes before the question. */
  shown: Prompt["parts"];
  /** The evidence for an answer, best first. */
  sightings: readonly Sighting[];
  /** True if time ran out before the model had seen all that it should. */
  partial: boolean;
}

/** `selected` are the keyframes most worth a look, and `sightings` all that may bear on the question. */
export async function look(
  context: AnswerContext,
  { question, untilMs, memory }: Question,
  { selected, sightings }: Record<"selected" | "sightings", readonly Sighting[]>,
  leftMs: () => number,
): Promise<Look> {
  if (memory !== "stream") {
    const shown = await showKeyframes(context, selected);
    const release = async (): Promise<void> => {};
    return { model: context.models, shown, sightings, partial: false, [Symbol.asyncDispose]: release };
  }
  if (!context.stream) throw new Error("there is no stream to read");
  const { keyframeIds, isLevel, ...view } = await context.stream.view(question, untilMs, leftMs);
  // Evidence is what the model could see. Search ranks every keyframe, so most of those say nothing.
  const leastScore = Math.max(...sightings.map(({ score }) => score)) - SAME_HAPPENING_POINTS;
  const held = sightings.filter(
    (sighting) =>
      keyframeIds.has(sighting.keyframe.id) && (sighting.score >= leastScore || selected.includes(sighting)),
  );
  return { ...view, shown: [], sightings: held, partial: !isLevel };
}
