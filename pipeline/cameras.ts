/** Turns sources into cameras: sequences of recordings, each with its place on the wall clock. */
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { concatMap, defer, EMPTY, from, fromEvent, type Observable, repeat, takeUntil, timer } from "rxjs";
import type { Frame } from "../operators/frame.ts";
import { captureFrames } from "./capture/capture.ts";
import type { Source } from "./capture/source.ts";
import type { Config } from "./config/schema.ts";
import { InputError } from "./errors.ts";
import type { RecordingRow } from "./store/database.ts";

export interface Recording {
  /** They end, without an error, when the source ends, fails or is stopped. `room` resolves when a frame would not be dropped. */
  frames(room: () => Promise<void>): Observable<Frame>;
  /** True from the first frame on. */
  row(): RecordingRow;
  /** Known once the frames have ended; 0 if the source did not say. */
  endUs(): number;
}

/** Passes each of its recordings in turn to `watch`. */
export type Camera = <Output>(watch: (recording: Recording) => Observable<Output>) => Observable<Output>;

export interface CameraContext {
  settings: Config["capture"];
  stop: AbortSignal;
  /** A fault that the camera carries on after. */
  onFault(error: unknown): void;
}

const FIRST_RETRY_MS: number = 500;
const LONGEST_RETRY_MS: number = 5000;

/** Files back to back, from `startMs`. If not in real time, they go as fast as they are taken, and lose no frame. */
export function fileCamera(
  name: string,
  paths: readonly string[],
  timing: { startMs: number; realTime: boolean },
  context: CameraContext,
): Camera {
  return <Output>(watch: (recording: Recording) => Observable<Output>): Observable<Output> => {
    const beganAtMs = performance.now();
    let playedUs = 0;
    const play = (path: string): Observable<Output> => {
      const offsetUs = playedUs;
      const row = {
        camera: name,
        startMs: timing.startMs + Math.round(offsetUs / 1000),
        file: basename(path),
      };
      const waitFor = (timeUs: number): Promise<void> =>
        sleep(Math.max(0, beganAtMs + (offsetUs + timeUs) / 1000 - performance.now()), undefined, {
          signal: context.stop,
        });
      async function* frames(room: () => Promise<void>): AsyncGenerator<Frame> {
        try {
          const durationUs = yield* capture({ kind: "file", path }, context, async ({ timeUs }) => {
            await (timing.realTime ? waitFor(timeUs) : room());
            playedUs = offsetUs + timeUs;
          });
          playedUs = offsetUs + durationUs;
        } catch (error) {
          if (!context.stop.aborted) context.onFault(error);
        }
        // The end of the frames releases one more sample.
        await room();
      }
      return watch({
        frames: (room) => from(frames(room)),
        row: () => row,
        endUs: () => playedUs - offsetUs,
      });
    };
    return from(paths).pipe(concatMap((path) => (context.stop.aborted ? EMPTY : play(path))));
  };
}

/** Opens the source again, with back-off, whenever it fails. Errors only if it is wrongly set up from the start. */
export function liveCamera(name: string, source: Source, context: CameraContext): Camera {
  return <Output>(watch: (recording: Recording) => Observable<Output>): Observable<Output> => {
    let hasWorked = false;
    let hasEnded = false;
    let retryMs = FIRST_RETRY_MS;
    const connect = (): Observable<Output> => {
      let startMs: number | undefined;
      let endUs = 0;
      async function* frames(): AsyncGenerator<Frame> {
        try {
          endUs = yield* capture(source, context, async ({ timeUs }) => {
            startMs ??= Math.round(Date.now() - timeUs / 1000);
            endUs = timeUs;
            hasWorked = true;
            retryMs = FIRST_RETRY_MS;
          });
          hasEnded = true;
        } catch (error) {
          if (error instanceof InputError && !hasWorked) throw error;
          if (!context.stop.aborted) context.onFault(error);
          retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
        }
      }
      const row = (): RecordingRow => ({ camera: name, startMs: startMs ?? Date.now(), file: null });
      return watch({ frames: () => from(frames()), row, endUs: () => endUs });
    };
    const pause = (): Observable<unknown> =>
      hasEnded || context.stop.aborted
        ? EMPTY
        : timer(retryMs).pipe(takeUntil(fromEvent(context.stop, "abort")));
    return defer(connect).pipe(repeat({ delay: pause }));
  };
}

/** Returns the source's duration in µs. */
async function* capture(
  source: Source,
  { settings, stop }: CameraContext,
  beforeFrame: (frame: Frame) => Promise<void>,
): AsyncGenerator<Frame, number> {
  const frames = captureFrames(source, {
    ...settings,
    stallTimeoutMs: settings.stallTimeoutS * 1000,
    signal: stop,
  });
  try {
    for (let step = await frames.next(); ; step = await frames.next()) {
      if (step.done) return step.value.durationUs;
      await beforeFrame(step.value);
      yield step.value;
    }
  } finally {
    await frames.return({ durationUs: 0 });
  }
}
