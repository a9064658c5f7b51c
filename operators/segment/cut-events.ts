import { defer, map, type Observable, type OperatorFunction } from "rxjs";
import type { SeenFrame } from "../frame.ts";
import { cosineDistance, toUnitLength } from "../maths.ts";

export interface CutSettings {
  minEventUs: number;
  maxEventUs: number;
  /** How far a frame must be from the event's recent look to start a new one. */
  cutDistance: number;
}

export interface EventFrame extends SeenFrame {
  eventStartUs: number;
}

/** The newest frame's share in an event's look: high enough to follow a slow pan. */
const NEWEST_SHARE: number = 0.4;

/** Only a changed frame can start an event, so a still scene extends one for as long as it lasts. */
export function cutEvents(settings: CutSettings): OperatorFunction<SeenFrame, EventFrame> {
  return (frames: Observable<SeenFrame>): Observable<EventFrame> =>
    defer(() => {
      let eventStartUs = 0;
      let look: Float32Array | undefined;
      return frames.pipe(
        map((frame) => {
          const { embedding, timeUs } = frame;
          if (embedding && look && isCut(settings, timeUs - eventStartUs, cosineDistance(look, embedding))) {
            eventStartUs = timeUs;
            look = embedding;
          } else if (embedding) {
            look = look ? blend(look, embedding) : embedding;
          }
          return { ...frame, eventStartUs };
        }),
      );
    });
}

function isCut(settings: CutSettings, ageUs: number, distance: number): boolean {
  return ageUs >= settings.maxEventUs || (ageUs >= settings.minEventUs && distance >= settings.cutDistance);
}

function blend(look: Float32Array, newest: Float32Array): Float32Array {
  return toUnitLength(look.map((value, index) => value + NEWEST_SHARE * ((newest[index] as number) - value)));
}
