/** From a track's sound to stored utterances. Their words are written down later, in the deliberate lane. */
import { defer, mergeMap, type Observable } from "rxjs";
import { detectSpeech } from "../operators/hear/detect-speech.ts";
import type { Utterance } from "../operators/hear/sound.ts";
import type { Track } from "./cameras.ts";
import type { RecordingRow } from "./store/database.ts";

export interface UtteranceWriter {
  beginRecording(row: RecordingRow): Promise<number>;
  saveUtterance(recording: number, utterance: Utterance): Promise<void>;
}

/** Emits after each stored utterance. A track without speech leaves nothing in the store. */
export function hearingLane(track: Track, writer: UtteranceWriter): Observable<unknown> {
  return defer(() => {
    let recordingId: number | undefined;
    let stored: Promise<void> = Promise.resolve();
    const store = async (utterance: Utterance): Promise<void> => {
      recordingId ??= await writer.beginRecording(track.row());
      await writer.saveUtterance(recordingId, utterance);
    };
    // No more sound is taken while an utterance is being stored. A failure to store is this lane's, not the track's.
    const room = (): Promise<void> => stored.catch(() => {});
    return track.sound(room).pipe(
      detectSpeech(),
      mergeMap((utterance) => {
        stored = stored.then(() => store(utterance));
        return stored;
      }),
    );
  });
}
