/** What each frame is worth to the episodic policy, from what the other lanes know and the cache does not. */
import { dot } from "../maths.ts";
import type { FrameNote } from "./stream-frame.ts";

export type NumberedNote = FrameNote & { frame: number };

/** Beyond this distance from the last keyframe, a frame is wholly new. */
const FULL_NOVELTY: number = 0.3;
/** Pictures less alike than this show different things, and at 1 the later one says all that the earlier did. */
const SAME_SCENE_COSINE: number = 0.8;
/** A frame this old is worth 0.7 of a new one, so that a full cache still takes in the present. */
const AGEING_FRAMES: number = 256;
const LEAST_FACTOR: number = 0.2;

export class FrameWorths {
  /** For each held frame, the held later one that is most like it. It only saves work. */
  private successors: Map<number, Successor> = new Map();

  /** `notes` are of the frames held, oldest first, and then of one new frame. */
  of(notes: readonly NumberedNote[]): Float32Array {
    const held = new Set(notes.map(({ frame }) => frame));
    const lastPlaces = new Map(notes.map(({ eventId }, place) => [eventId, place]));
    const newest = notes.at(-1) as NumberedNote;
    const successors = notes.map((note, place) => {
      const known = this.successors.get(note.frame);
      if (known && held.has(known.frame)) return closest(note, [newest], known);
      return closest(note, notes.slice(place + 1), { frame: -1, cosine: -1 });
    });
    this.successors = new Map(notes.map(({ frame }, place) => [frame, successors[place] as Successor]));
    return Float32Array.from(notes, (note, place) => {
      const { cosine } = successors[place] as Successor;
      const superseded = Math.max(0, (cosine - SAME_SCENE_COSINE) / (1 - SAME_SCENE_COSINE));
      // An event's last frame shows how things were left.
      const endsEvent = lastPlaces.get(note.eventId) === place;
      const novelty = endsEvent ? 1 : 0.5 + 0.3 * Math.min(1, note.novelty / FULL_NOVELTY);
      const youth = (1 + (newest.frame - note.frame) / AGEING_FRAMES) ** -0.5;
      return Math.max(LEAST_FACTOR, 1 - superseded) * novelty * youth;
    });
  }
}

interface Successor {
  frame: number;
  cosine: number;
}

function closest(note: NumberedNote, later: readonly NumberedNote[], best: Successor): Successor {
  return later.reduce((found, { frame, looks }) => {
    const cosine = dot(note.looks[0] as Float32Array, looks[0] as Float32Array);
    return cosine > found.cosine ? { frame, cosine } : found;
  }, best);
}
