import { type OperatorFunction, pipe } from "rxjs";
import { stateful } from "../flow/stateful.ts";
import { Gatherer } from "./gather-utterances.ts";
import { VoiceJudge } from "./judge-voice.ts";
import { Slicer } from "./slice-sound.ts";
import type { SoundChunk, Utterance } from "./sound.ts";

/**
 * The stretches of sound that seem to hold speech, in order and without overlap. It would rather pass a noise
 * than lose a word. How the sound is cut into chunks makes no difference.
 */
export function detectSpeech(): OperatorFunction<SoundChunk, Utterance> {
  return pipe(
    stateful(() => new Slicer()),
    stateful(() => new VoiceJudge()),
    stateful(() => new Gatherer()),
  );
}
