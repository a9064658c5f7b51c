import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { concat, concatMap, defer, EMPTY, from, merge, type Observable } from "rxjs";
import type { Frame } from "../../operators/frame.ts";
import { durationUsOf, type SoundChunk } from "../../operators/hear/sound.ts";
import { captureFrames, captureSound } from "../capture/capture.ts";
import { AbsentError } from "../capture/faults.ts";
import {
  type Camera,
  type CameraContext,
  captureOptionsOf,
  paced,
  type Recording,
  type Track,
} from "./camera.ts";

/** Encoders leave sound a little longer than its picture. That must not move the files that follow. */
const SOUND_OVERHANG_US: number = 1_000_000;

/**
 * Files back to back, from `startMs`. If not in real time, they go as fast as they are taken and lose nothing,
 * and a file is heard after it is watched, so that its events exist when speech is bound to them.
 */
export function fileCamera(
  name: string,
  paths: readonly string[],
  timing: { startMs: number; realTime: boolean },
  context: CameraContext,
): Camera {
  return <Output>(
    watch: (recording: Recording) => Observable<Output>,
    listen: (track: Track) => Observable<Output>,
  ): Observable<Output> => {
    const beganAtMs = performance.now();
    let offsetUs = 0;
    const play = (path: string): Observable<Output> => {
      const row = {
        camera: name,
        startMs: timing.startMs + Math.round(offsetUs / 1000),
        file: basename(path),
      };
      const file = new PlayingFile(path, timing.realTime ? beganAtMs + offsetUs / 1000 : undefined, context);
      const watched = watch({
        frames: (room) => from(file.frames(room)),
        row: () => row,
        endUs: () => file.videoEndUs,
      });
      const heard = defer(() =>
        context.speech.enabled && !context.stop.aborted
          ? listen({ sound: (room) => from(file.sound(room)), row: () => row })
          : EMPTY,
      );
      const moveOn = defer(() => {
        offsetUs += file.finish();
        return EMPTY;
      });
      return concat(timing.realTime ? merge(watched, heard) : concat(watched, heard), moveOn);
    };
    return from(paths).pipe(concatMap((path) => (context.stop.aborted ? EMPTY : play(path))));
  };
}

class PlayingFile {
  videoEndUs: number = 0;
  private soundEndUs: number = 0;
  private readonly absences: AbsentError[] = [];
  private readonly source: { kind: "file"; path: string };

  /** `dueAtMs` is when a file in real time starts, by `performance.now`. */
  constructor(
    path: string,
    private readonly dueAtMs: number | undefined,
    private readonly context: CameraContext,
  ) {
    this.source = { kind: "file", path };
  }

  async *frames(room: () => Promise<void>): AsyncGenerator<Frame> {
    try {
      const capture = captureFrames(this.source, captureOptionsOf(this.context));
      this.videoEndUs = yield* paced(capture, async ({ timeUs }) => {
        await (this.waitFor(timeUs) ?? room());
        this.videoEndUs = timeUs;
      });
    } catch (error) {
      this.note(error);
    }
    // The end of the frames releases one more sample.
    await room();
  }

  async *sound(room: () => Promise<void>): AsyncGenerator<SoundChunk> {
    try {
      yield* paced(captureSound(this.source, captureOptionsOf(this.context)), async ({ timeUs, samples }) => {
        const endUs = timeUs + durationUsOf(samples.length);
        await this.waitFor(endUs);
        await room();
        this.soundEndUs = endUs;
      });
    } catch (error) {
      this.note(error);
    }
  }

  /** Returns how long the file took, in µs. */
  finish(): number {
    const { videoEndUs, soundEndUs, absences, context } = this;
    if (absences.length === (context.speech.enabled ? 2 : 1)) context.onFault(absences[0]);
    return videoEndUs === 0 || soundEndUs > videoEndUs + SOUND_OVERHANG_US ? soundEndUs : videoEndUs;
  }

  private waitFor(timeUs: number): Promise<void> | undefined {
    if (this.dueAtMs === undefined) return undefined;
    const delayMs = Math.max(0, this.dueAtMs + timeUs / 1000 - performance.now());
    return sleep(delayMs, undefined, { signal: this.context.stop });
  }

  private note(error: unknown): void {
    if (error instanceof AbsentError) this.absences.push(error);
    else if (!this.context.stop.aborted) this.context.onFault(error);
  }
}
