/** The text memory's side of Lando et al.'s method: one description for each clip of a fixed length. */
import type { Clip } from "../memory.ts";
import { type Describer, describeKeyframes, type Effort } from "./describe-event.ts";

export interface LogSettings {
  templates: boolean;
  /** Whether the describer reads the entry before. */
  previous: boolean;
}

export async function describeClip(
  context: Describer & { log: LogSettings },
  { events, previous }: Clip,
  effort: Effort,
): Promise<string> {
  const style = { templates: context.log.templates, previous: context.log.previous ? previous : undefined };
  const described = events[0]?.lines.find(({ kind }) => kind === "description");
  // The same keyframes and prompt would give the same words again.
  if (described && events.length === 1 && style.templates && !style.previous) return described.text;
  const keyframes = events.flatMap((event) => event.keyframes);
  return keyframes.length === 0 ? "" : describeKeyframes(context, keyframes, effort, style);
}
