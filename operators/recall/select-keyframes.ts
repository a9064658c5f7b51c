/** Code, not the model, works out order: which few keyframes answer "first", "now" or "after". */
import type { MemoryReader } from "../memory.ts";
import type { ParsedQuestion } from "./parse-question.ts";
import type { Bounds } from "./retrieve.ts";
import type { Sighting } from "./verdict.ts";

const MAX_LOOKS: number = 3;
/** A keyframe within this many points of the best is as likely to show the thing. */
const SAME_THING_POINTS: number = 1.2;
/** A neighbour within this many points, and this long, still belongs to the same happening. */
export const SAME_HAPPENING_POINTS: number = 3;
const SAME_HAPPENING_MS: number = 7000;
/** Bounds the walk to the end of a happening. */
const MAX_WALK_KEYFRAMES: number = 256;

type Side = "before" | "after";

/** `ranked` comes best first. So does the result, which holds the keyframes to look at. */
export function selectKeyframes(
  memory: MemoryReader,
  ranked: readonly Sighting[],
  parsed: ParsedQuestion,
  { fromMs, toMs }: Bounds,
): Sighting[] {
  const [best] = ranked;
  if (!best) return [];
  const scores = new Map(ranked.map(({ keyframe, score }) => [keyframe.id, score]));
  const walk = (from: Sighting, side: Side): Generator<Sighting> =>
    keyframesFrom(memory, from, side, { fromMs, toMs }, scores);
  const likely = ranked.filter(({ score }) => score >= best.score - SAME_THING_POINTS);
  const around = (anchor: Sighting, side: Side): Sighting[] => {
    const found: Sighting[] = [];
    for (const next of walk(anchor, side)) {
      const isNear = Math.abs(next.keyframe.timeMs - anchor.keyframe.timeMs) <= SAME_HAPPENING_MS;
      const isRelated =
        next.event.id === anchor.event.id || next.score >= anchor.score - SAME_HAPPENING_POINTS;
      if (!isNear || !isRelated) break;
      found.push(next);
    }
    return found;
  };

  if (parsed.step) return stepFrom(best, walk(best, parsed.step));
  const inTimeOrder = likely.toSorted((a, b) => a.keyframe.timeMs - b.keyframe.timeMs);
  const anchors = {
    first: inTimeOrder.slice(0, 1),
    latest: inTimeOrder.slice(-1),
    any: likely.slice(0, MAX_LOOKS),
  }[parsed.sighting];
  const anchor = anchors[0] as Sighting;
  // A thing that is put away is out of sight at the end, so what follows its last sighting matters most.
  const context = [...around(anchor, "after"), ...around(anchor, "before")];
  if (parsed.sighting === "any") context.sort((a, b) => b.score - a.score);
  return distinct([...anchors, ...context]).slice(0, MAX_LOOKS);
}

/** The keyframes just beyond the happening that `best` shows, and then `best` itself if there are few. */
function stepFrom(best: Sighting, onward: Iterable<Sighting>): Sighting[] {
  const beyond: Sighting[] = [];
  let edge = best;
  for (const next of onward) {
    const margin = next.event.id === edge.event.id ? SAME_HAPPENING_POINTS : SAME_THING_POINTS;
    if (beyond.length === 0 && next.score >= best.score - margin) edge = next;
    else if (beyond.push(next) === MAX_LOOKS) return beyond;
  }
  return [...beyond, edge];
}

function* keyframesFrom(
  memory: MemoryReader,
  from: Sighting,
  side: Side,
  { fromMs, toMs }: Bounds,
  scores: ReadonlyMap<string, number>,
): Generator<Sighting> {
  const step = side === "after" ? 1 : -1;
  let { event } = from;
  let place = event.keyframes.findIndex(({ id }) => id === from.keyframe.id);
  for (let count = 0; count < MAX_WALK_KEYFRAMES; count++) {
    place += step;
    if (!event.keyframes[place]) {
      const next = memory.neighbour(event.id, side, toMs);
      if (!next?.keyframes.length) return;
      [event, place] = [next, step > 0 ? 0 : next.keyframes.length - 1];
    }
    const keyframe = event.keyframes[place] as Sighting["keyframe"];
    if (keyframe.timeMs < fromMs) return;
    yield { event, keyframe, score: scores.get(keyframe.id) ?? Number.NEGATIVE_INFINITY };
  }
}

function distinct(sightings: readonly Sighting[]): Sighting[] {
  return sightings.filter(
    ({ keyframe }, place) => sightings.findIndex((other) => other.keyframe.id === keyframe.id) === place,
  );
}
