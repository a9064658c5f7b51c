import type { Utterance } from "../../operators/hear/sound.ts";
import { detectionText } from "../../operators/lines.ts";
import type { Observation } from "../../operators/locate/spatial-memory.ts";
import type { Detection } from "../../operators/locate/viewpoint.ts";
import type {
  Binding,
  Clip,
  Context,
  EventUpdate,
  Job,
  MemoryWriter,
  UnboundLines,
} from "../../operators/memory.ts";
import type { VisualTokens } from "../../operators/models.ts";
import { packRows } from "../../operators/packed-rows.ts";
import { addBindings, unboundLines } from "./bindings.ts";
import { bytesOf } from "./bytes.ts";
import { ClipLog } from "./clip-log.ts";
import {
  commit,
  type EventRow,
  type LineRow,
  type Moment,
  makeStoreFolder,
  openTables,
  type RecordingRow,
  type Tables,
} from "./database.ts";
import { eventKeyAt } from "./event-scan.ts";
import { eventId, momentOf } from "./ids.ts";
import { encodeJpeg } from "./jpeg.ts";
import {
  addCaptions,
  addLines,
  addNote,
  addRecording,
  addSpeech,
  type CaptionRecording,
} from "./line-writes.ts";
import { addObservation, viewpointRow } from "./maps.ts";
import { nextJob, queueKeyOf } from "./queue.ts";
import { type ModelStamps, StoreReader } from "./reader.ts";
import { lockForWriting } from "./writer-lock.ts";

/** Each method is one commit: all of it is stored, or none. */
export class StoreWriter extends StoreReader implements MemoryWriter {
  private constructor(
    folder: string,
    tables: Tables,
    models: ModelStamps,
    private readonly unlock: () => Promise<void>,
    private readonly clipLog: ClipLog,
  ) {
    super(folder, tables, models);
  }

  /**
   * Makes the store if there is none, and puts back on the queue what the last writer left undone.
   * Without `clipS` it keeps no log.
   */
  static override async open(folder: string, models: ModelStamps, clipS: number = 0): Promise<StoreWriter> {
    makeStoreFolder(folder);
    const unlock = await lockForWriting(folder);
    let tables: Tables | undefined;
    try {
      tables = await openTables(folder, "write");
      const store = new StoreWriter(folder, tables, models, unlock, new ClipLog(tables, clipS * 1e6));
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
    return this.commit((tables) => addRecording(tables, row));
  }

  endRecording(recording: number): Promise<void> {
    return this.commit(() => this.clipLog.close(recording));
  }

  async updateEvent(recording: number, { startUs, endUs, keyframe, sealed }: EventUpdate): Promise<void> {
    const jpeg = keyframe && (await encodeJpeg(keyframe.image));
    await this.commit(({ events, keyframes, viewpoints, arrivals, queue, deferred }) => {
      const key: Moment = [recording, startUs];
      const stored = events.get(key);
      const row: EventRow = { keyframesUs: [], lines: [], passages: [], ...stored, endUs };
      if (keyframe && jpeg) {
        const { timeUs, image, novelty, viewpoint } = keyframe;
        row.keyframesUs = [...row.keyframesUs, timeUs];
        keyframes.putSync([recording, timeUs], { width: image.width, height: image.height, jpeg });
        arrivals.putSync(this.frameCount(), { keyframe: [recording, timeUs], novelty });
        if (viewpoint) viewpoints.putSync([recording, timeUs], viewpointRow(viewpoint));
        for (const kind of ["index", "detect", "see", ...(viewpoint ? ["map" as const] : [])] as const)
          queue.putSync([kind, recording, timeUs], true);
      }
      this.clipLog.track(recording, keyframe?.timeUs, endUs);
      events.putSync(key, row);
      if (sealed) {
        deferred.removeSync(["describe", ...key]);
        queue.putSync(["describe", ...key], true);
      } else if (!stored) {
        deferred.putSync(["describe", ...key], true);
      }
    });
  }

  saveUtterance(recording: number, { startUs, endUs, samples }: Utterance): Promise<void> {
    return this.commit(({ utterances, queue }) => {
      utterances.putSync([recording, startUs], { endUs, int16Samples: bytesOf(samples) });
      queue.putSync(["transcribe", recording, startUs], true);
    });
  }

  /** Gives the ids of the events that each has added: none if it had been imported before. */
  saveCaptions(files: readonly CaptionRecording[]): Promise<string[][]> {
    return this.commit((tables) => files.map((file) => addCaptions(tables, file).map(eventId)));
  }

  /** Gives the id of the note's event. */
  async saveNote(text: string, timeMs: number): Promise<string> {
    return eventId(await this.commit((tables) => addNote(tables, text, timeMs)));
  }

  nextJob(): Job | undefined {
    return nextJob(this.tables, (recording) => this.recording(recording).startMs);
  }

  savePictureVectors(id: string, vectors: readonly Float32Array[]): Promise<void> {
    const key = momentOf(id, "k");
    return this.commit(({ pictureVectors, queue, meta }) => {
      const event = eventKeyAt(this.tables, key);
      if (!event) throw new Error(`keyframe ${id} has no event`);
      pictureVectors.putSync(key, { eventUs: event[1], ...packRows(vectors) });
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

  saveDetections(id: string, found: readonly Detection[] | undefined): Promise<void> {
    const key = momentOf(id, "k");
    return this.commit(({ detections, queue }) => {
      if (found) detections.putSync(key, [...found]);
      queue.removeSync(["detect", ...key]);
    });
  }

  saveObservation(observation: Observation): Promise<void> {
    return this.commit((tables) => addObservation(tables, observation));
  }

  saveDescription(id: string, text: string, objects: readonly string[] = []): Promise<void> {
    const key = momentOf(id, "e");
    return this.commit((tables) => {
      const endUs = this.eventRow(id).keyframesUs.at(-1) ?? key[1];
      const described: LineRow = { kind: "description", startUs: key[1], endUs, speaker: null, text };
      const detected: LineRow = { ...described, kind: "detection", text: detectionText(objects) };
      addLines(tables, key, objects.length > 0 ? [described, detected] : [described]);
      tables.queue.removeSync(["describe", ...key]);
    });
  }

  utteranceSamples(id: string): Int16Array {
    const row = this.tables.utterances.get(momentOf(id, "u"));
    if (!row) throw new Error(`utterance ${id} is not in the store`);
    return new Int16Array(new Uint8Array(row.int16Samples).buffer);
  }

  saveTranscript(id: string, text: string): Promise<void> {
    const key = momentOf(id, "u");
    return this.commit((tables) => {
      const row = tables.utterances.get(key);
      if (row && text !== "") addSpeech(tables, key, row.endUs, text);
      tables.utterances.removeSync(key);
      tables.queue.removeSync(["transcribe", ...key]);
    });
  }

  unboundLines(id: string): UnboundLines {
    return unboundLines(this.eventRow(id), this.recording(momentOf(id, "e")[0]).startMs);
  }

  saveBindings(id: string, from: number, passages: readonly Binding[]): Promise<void> {
    const key = momentOf(id, "e");
    return this.commit((tables) => {
      addBindings(tables, key, this.eventRow(id), this.recording(key[0]).startMs, from, passages);
      tables.meta.putSync("encoder.text", this.models.text);
    });
  }

  saveContext(
    id: string,
    make: (span: { fromMs: number; toMs: number }) => Context | undefined,
  ): Promise<void> {
    const key = momentOf(id, "c");
    const [widthS, fromMs] = key;
    return this.commit(({ contexts, queue }) => {
      const context = make({ fromMs, toMs: fromMs + widthS * 1000 });
      if (context) contexts.putSync(key, context);
      queue.removeSync(["summarise", ...key]);
    });
  }

  clip(id: string): Clip {
    const key = momentOf(id, "l");
    return this.clipLog.read(key, this.recording(key[0]));
  }

  saveLogEntry(id: string, text: string): Promise<void> {
    return this.commit(() => this.clipLog.save(momentOf(id, "l"), text));
  }

  setAside(job: Job): Promise<void> {
    const key = queueKeyOf(job);
    return this.commit(({ queue, deferred }) => {
      queue.removeSync(key);
      deferred.putSync(key, true);
    });
  }

  saveWriterReport(report: object): Promise<void> {
    return this.commit(({ meta }) => void meta.putSync("writerReport", report));
  }

  private eventRow(id: string): EventRow {
    const row = this.tables.events.get(momentOf(id, "e"));
    if (!row) throw new Error(`event ${id} is not in the store`);
    return row;
  }

  private commit<Result>(change: (tables: Tables) => Result): Promise<Result> {
    return commit(this.tables, this.folder, change);
  }
}
