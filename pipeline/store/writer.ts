import {
  type Description,
  type EventUpdate,
  JOB_KINDS,
  type Job,
  type MemoryWriter,
} from "../../operators/memory.ts";
import type { VisualTokens } from "../../operators/models.ts";
import { bytesOf } from "./bytes.ts";
import {
  commit,
  type EventRow,
  type Moment,
  makeStoreFolder,
  openTables,
  type QueueKey,
  type RecordingRow,
  type Tables,
} from "./database.ts";
import { eventId, keyframeId, momentOf } from "./ids.ts";
import { encodeJpeg } from "./jpeg.ts";
import { type ModelStamps, StoreReader } from "./reader.ts";
import { vectorRow } from "./vector-scan.ts";
import { lockForWriting } from "./writer-lock.ts";

/** Each method is one commit: all of it is stored, or none. */
export class StoreWriter extends StoreReader implements MemoryWriter {
  private constructor(
    folder: string,
    tables: Tables,
    models: ModelStamps,
    private readonly unlock: () => Promise<void>,
  ) {
    super(folder, tables, models);
  }

  /** Makes the store if there is none, and puts back on the queue what the last writer left undone. */
  static override async open(folder: string, models: ModelStamps): Promise<StoreWriter> {
    makeStoreFolder(folder);
    const unlock = await lockForWriting(folder);
    let tables: Tables | undefined;
    try {
      tables = await openTables(folder, "write");
      const store = new StoreWriter(folder, tables, models, unlock);
      store.checkEncoders();
      await store.commit(({ deferred, queue }) => {
        for (const key of [...deferred.getKeys()]) {
          queue.putSync(key, true);
          deferred.removeSync(key);
        }
      });
      return store;
    } catch (error) {
      await tables?.root.close();
      await unlock();
      throw error;
    }
  }

  override async close(): Promise<void> {
    await this.tables.root.flushed;
    await super.close();
    await this.unlock();
  }

  beginRecording(row: RecordingRow): Promise<number> {
    return this.commit(({ recordings }) => {
      const [last = 0] = recordings.getKeys({ reverse: true, limit: 1 });
      recordings.putSync(last + 1, row);
      return last + 1;
    });
  }

  async updateEvent(recording: number, { startUs, endUs, keyframe, sealed }: EventUpdate): Promise<void> {
    const jpeg = keyframe && (await encodeJpeg(keyframe.image));
    await this.commit(({ events, keyframes, arrivals, queue, deferred }) => {
      const key: Moment = [recording, startUs];
      const stored = events.get(key);
      const row: EventRow = { keyframesUs: [], text: "", ...stored, endUs };
      if (keyframe && jpeg) {
        const { timeUs, image, novelty } = keyframe;
        row.keyframesUs = [...row.keyframesUs, timeUs];
        keyframes.putSync([recording, timeUs], { width: image.width, height: image.height, jpeg });
        arrivals.putSync(this.frameCount(), { keyframe: [recording, timeUs], novelty });
        queue.putSync(["index", recording, timeUs], true);
        queue.putSync(["see", recording, timeUs], true);
      }
      events.putSync(key, row);
      if (sealed) {
        deferred.removeSync(["describe", ...key]);
        queue.putSync(["describe", ...key], true);
      } else if (!stored) {
        deferred.putSync(["describe", ...key], true);
      }
    });
  }

  nextJob(): Job | undefined {
    for (const kind of JOB_KINDS) {
      let newest: Job | undefined;
      // Cameras record side by side, so the newest job may be the last of any recording.
      for (let before = Number.MAX_SAFE_INTEGER; ; ) {
        const [key] = this.tables.queue.getKeys({
          start: [kind, before],
          end: [kind],
          reverse: true,
          limit: 1,
        });
        if (!key) break;
        const [, recording, timeUs] = key;
        const timeMs = this.recording(recording).startMs + timeUs / 1000;
        const id = (kind === "describe" ? eventId : keyframeId)([recording, timeUs]);
        if (!newest || timeMs > newest.timeMs) newest = { kind, id, timeMs };
        before = recording;
      }
      if (newest) return newest;
    }
    return undefined;
  }

  savePictureVectors(id: string, vectors: readonly Float32Array[]): Promise<void> {
    const key = momentOf(id, "k");
    return this.commit(({ pictureVectors, queue, meta }) => {
      const event = this.eventKeyAt(key);
      if (!event) throw new Error(`keyframe ${id} has no event`);
      pictureVectors.putSync(key, vectorRow(vectors, event[1], key[1]));
      meta.putSync("encoder.imageText", this.models.imageText);
      queue.removeSync(["index", ...key]);
    });
  }

  saveVisualTokens(id: string, { values, scales }: VisualTokens): Promise<void> {
    const key = momentOf(id, "k");
    const model = this.models.vlm.fingerprint;
    return this.commit(({ visualTokens, queue }) => {
      visualTokens.putSync(key, { model, int8: bytesOf(values), float32Scales: bytesOf(scales) });
      queue.removeSync(["see", ...key]);
    });
  }

  saveDescription(id: string, description: Description): Promise<void> {
    const key = momentOf(id, "e");
    return this.commit(({ events, textVectors, words, queue, meta }) => {
      const row = events.get(key);
      if (!row) throw new Error(`event ${id} is not in the store`);
      const knownUs = row.keyframesUs.at(-1) ?? row.endUs;
      events.putSync(key, { ...row, text: description.text });
      textVectors.putSync(key, vectorRow([description.vector], key[1], knownUs));
      for (const word of description.words) words.putSync([word, ...key], knownUs);
      meta.putSync("encoder.text", this.models.text);
      queue.removeSync(["describe", ...key]);
    });
  }

  setAside({ kind, id }: Job): Promise<void> {
    const key: QueueKey = [kind, ...momentOf(id, kind === "describe" ? "e" : "k")];
    return this.commit(({ queue, deferred }) => {
      queue.removeSync(key);
      deferred.putSync(key, true);
    });
  }

  saveWriterReport(report: object): Promise<void> {
    return this.commit(({ meta }) => void meta.putSync("writerReport", report));
  }

  private commit<Result>(change: (tables: Tables) => Result): Promise<Result> {
    return commit(this.tables, this.folder, change);
  }
}
