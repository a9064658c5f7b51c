/** The writing of the text memory's log: one entry for each clip of a fixed length that has keyframes. */
import type { Clip } from "../../operators/memory.ts";
import type { Moment, RecordingRow, Tables } from "./database.ts";
import { eventOf } from "./event-rows.ts";
import { eventKeyAt } from "./event-scan.ts";

/** A keyframe is stored within this long of being seen, at the default settings. */
const KEYFRAME_DELAY_US: number = 5_000_000;

/** All but `read` run inside a commit. With a length of 0, no clip has keyframes. */
export class ClipLog {
  /** For each recording, the start of the clip that may still get keyframes. */
  private readonly openClips: Map<number, number> = new Map();

  constructor(
    private readonly tables: Tables,
    private readonly clipUs: number,
  ) {}

  /** A clip joins the queue once it can get no more keyframes. */
  track(recording: number, keyframeUs: number | undefined, endUs: number): void {
    if (this.clipUs === 0) return;
    const reachedUs = keyframeUs ?? endUs - KEYFRAME_DELAY_US;
    if (reachedUs >= (this.openClips.get(recording) ?? reachedUs) + this.clipUs) this.close(recording);
    if (keyframeUs === undefined) return;
    const startUs = keyframeUs - (keyframeUs % this.clipUs);
    this.openClips.set(recording, startUs);
    this.tables.deferred.putSync(["log", recording, startUs], true);
  }

  close(recording: number): void {
    const startUs = this.openClips.get(recording);
    if (startUs === undefined) return;
    this.openClips.delete(recording);
    this.tables.deferred.removeSync(["log", recording, startUs]);
    this.tables.queue.putSync(["log", recording, startUs], true);
  }

  read([recording, startUs]: Moment, row: RecordingRow): Clip {
    const { tables, clipUs } = this;
    const fromMs = row.startMs + startUs / 1000;
    const toMs = row.startMs + (startUs + clipUs) / 1000;
    const start = eventKeyAt(tables, [recording, startUs]) ?? [recording, 0];
    const events = [...tables.events.getRange({ start, end: [recording, startUs + clipUs] })].flatMap(
      ({ key, value }) => {
        const event = eventOf(key, value, row);
        const keyframes = event?.keyframes.filter(({ timeMs }) => timeMs >= fromMs && timeMs < toMs) ?? [];
        // What was said of the whole event does not describe a part of it.
        const lines = keyframes.length === event?.keyframes.length ? event.lines : [];
        return event && keyframes.length > 0 ? { ...event, keyframes, lines } : [];
      },
    );
    const [before] = tables.clips.getRange({
      start: [recording, startUs - 0.5],
      end: [recording, -1],
      reverse: true,
      limit: 1,
    });
    return { events, previous: before?.value.text };
  }

  save(key: Moment, text: string): void {
    const { clips, events, keyframes, queue } = this.tables;
    const clipEndUs = key[1] + this.clipUs;
    const [last = key] = keyframes.getKeys({ start: [key[0], clipEndUs - 1], reverse: true, limit: 1 });
    const endUs = Math.min(clipEndUs, events.get(eventKeyAt(this.tables, last) ?? key)?.endUs ?? clipEndUs);
    if (text !== "") clips.putSync(key, { endUs, knownUs: last[1], text });
    queue.removeSync(["log", ...key]);
  }
}
