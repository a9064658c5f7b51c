/** The frames that a policy is shown: the stream's, then the filler's. Times count from the stream's start. */
import { sum } from "../../../operators/maths.ts";
import type { StreamFrame } from "../../../operators/retain/stream-frame.ts";
import { InputError } from "../../errors.ts";
import type { Clip } from "../clips.ts";
import type { Schedule } from "./schedule.ts";

export interface Footage {
  /** Frames outside these are passed over, and take no time. */
  clips: readonly Clip[];
  frames(): Iterable<StreamFrame>;
}

export const MAX_FILLER_FRAMES: number = 100_000;

/** Ends at the last asking. Holds one frame at a time. */
export function* playback(
  stream: Footage,
  filler: Footage | null,
  { askings, footageMs, fillerMs }: Schedule,
): Generator<StreamFrame> {
  const endMs = askings.at(-1)?.atMs ?? -1;
  const originMs = stream.clips[0]?.startMs ?? 0;
  for (const frame of stream.frames()) {
    const timeMs = frame.timeMs - originMs;
    if (timeMs > endMs) return;
    yield { ...frame, timeMs };
  }
  if (!filler || fillerMs === 0) return;
  let count = 0;
  // A question at the stream's very end comes before the filler.
  for (const frame of looped(filler, footageMs + 1, endMs)) {
    if (++count > MAX_FILLER_FRAMES)
      throw new InputError(
        `the filler would be over ${MAX_FILLER_FRAMES} keyframes: use calmer footage, or a shorter --reach`,
      );
    yield frame;
  }
}

function* looped({ clips, frames }: Footage, fromMs: number, toMs: number): Generator<StreamFrame> {
  const lengthsMs = clips.map(({ startMs, endMs }) => endMs - startMs);
  const lapMs = sum(lengthsMs);
  if (lapMs < 1) throw new InputError("the filler has no length: name a longer video with --filler");
  for (let lap = 0; fromMs + lap * lapMs <= toMs; lap++) {
    let place = 0;
    let clipAtMs = fromMs + lap * lapMs;
    for (const frame of frames()) {
      while (frame.timeMs >= (clips[place]?.endMs ?? Number.POSITIVE_INFINITY))
        clipAtMs += lengthsMs[place++] as number;
      const clip = clips[place];
      if (!clip) break;
      if (frame.timeMs < clip.startMs) continue;
      const timeMs = clipAtMs + (frame.timeMs - clip.startMs);
      if (timeMs > toMs) return;
      const mark = `filler${lap}-`;
      yield { ...frame, timeMs, eventId: mark + frame.eventId, keyframeId: mark + frame.keyframeId };
    }
  }
}
