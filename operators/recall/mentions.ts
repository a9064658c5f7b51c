/** Finds every line that tells of one thing, so that code can count them and put them in order. */
import { isTold, type Line, lineText } from "../lines.ts";
import type { MemoryEvent, MemoryReader, TextIndex } from "../memory.ts";
import { stemSetOf } from "./keywords.ts";
import { edgeOf } from "./line-sense.ts";
import { type Term, termsIn } from "./terms.ts";
import type { Plan } from "./understand.ts";
import type { Mention } from "./witness.ts";

export interface LineMention extends Mention {
  line: Line;
}

/** With more, the newest are read, or the oldest if the question asks for the first. */
const MAX_EVENTS: number = 512;

export function mentionOf({ event, line }: { event: MemoryEvent; line: Line }): LineMention {
  return { startMs: line.startMs, endMs: line.endMs, event, line, edge: edgeOf(line) };
}

/** The lines that have all of `wanted`, in time order. */
export function mentionsLike(
  memory: MemoryReader,
  index: TextIndex,
  wanted: readonly Term[],
  allows: (line: Line, event: MemoryEvent) => boolean,
  plan: Plan,
): LineMention[] {
  const places: number[] = [];
  for (let place = 0; place < index.startsMs.length; place++) {
    if (wanted.every(({ counts }) => counts[place])) places.push(place);
  }
  const isLike = (line: Line, event: MemoryEvent): boolean =>
    isTold(line) &&
    line.endMs >= plan.fromMs &&
    allows(line, event) &&
    termsIn(wanted, stemSetOf(lineText(line))).length === wanted.length;
  return (plan.intent.order === "first" ? places.slice(0, MAX_EVENTS) : places.slice(-MAX_EVENTS))
    .flatMap((place) => {
      const event = memory.event(index.eventId(place), plan.toMs);
      return (
        event?.lines.filter((line) => isLike(line, event)).map((line) => mentionOf({ event, line })) ?? []
      );
    })
    .sort((a, b) => a.startMs - b.startMs);
}
