/** Puts memory before the model. */
import { type PictureSource, pictureOf } from "../describe/pictures.ts";
import type { Prompt } from "../models.ts";
import type { Sighting } from "./verdict.ts";

const COUNT_WORDS: readonly string[] = ["one", "two", "three"];
/** The model is told only the order of the frames, since code does all work with times. */
const NOMINAL_GAP_S: number = 3;

export function frameLabel(place: number): string {
  const clock = new Date(place * NOMINAL_GAP_S * 1000).toISOString().slice(14, 19);
  return `\nFrame from ${clock}:`;
}

function inTimeOrder(sightings: readonly Sighting[]): Sighting[] {
  return sightings.toSorted((a, b) => a.keyframe.timeMs - b.keyframe.timeMs);
}

/** In the wording that SmolVLM2 was trained to read video in, which it answers better from than bare pictures. */
export async function showKeyframes(
  source: PictureSource,
  sightings: readonly Sighting[],
): Promise<Prompt["parts"]> {
  const parts: Prompt["parts"][number][] = [
    `You are provided the following series of ${COUNT_WORDS[sightings.length - 1]} frames from a 0:00:10 [H:MM:SS] video.\n`,
  ];
  for (const [place, { keyframe }] of inTimeOrder(sightings).entries()) {
    parts.push(frameLabel(place), await pictureOf(source, keyframe.id, "question"));
  }
  return [...parts, "\n\n"];
}
