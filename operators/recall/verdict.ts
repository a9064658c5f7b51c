import type { KeyframeRef, MemoryEvent } from "../memory.ts";

export interface Question {
  question: string;
  choices?: readonly string[] | undefined;
  /** Nothing after this may affect the answer. */
  untilMs: number;
  /** What the model answers from: descriptions alone, a few keyframes, or the stream's cache. */
  reads: "text" | "keyframes" | "stream";
}

/** A keyframe that may hold the answer. */
export interface Sighting {
  keyframe: KeyframeRef;
  event: MemoryEvent;
  score: number;
}

export interface Verdict {
  found: boolean;
  answer: string;
  choice: number | null;
  confidence: number;
  lastSeenMs: number | null;
  /** Best first. In each, the keyframe that counts comes first. */
  evidence: MemoryEvent[];
}

export type Reading = Pick<Verdict, "answer" | "choice" | "confidence">;

const MAX_EVIDENCE: number = 5;

export function notSeen(confidence: number): Verdict {
  return { found: false, answer: "Not seen.", choice: null, confidence, lastSeenMs: null, evidence: [] };
}

/** `sightings` come best first. */
export function verdictOn(sightings: readonly Sighting[], reading: Reading): Verdict {
  const [best] = sightings;
  if (!best) return notSeen(reading.confidence);
  const evidence = new Map<string, MemoryEvent>();
  for (const { event, keyframe } of sightings) {
    if (evidence.has(event.id) || evidence.size === MAX_EVIDENCE) continue;
    evidence.set(event.id, {
      ...event,
      keyframes: [keyframe, ...event.keyframes.filter(({ id }) => id !== keyframe.id)],
    });
  }
  return { found: true, ...reading, lastSeenMs: lastTrueMs(best), evidence: [...evidence.values()] };
}

/** After an event's last keyframe nothing looked different, so what that shows held to the event's end. */
function lastTrueMs({ event, keyframe }: Sighting): number {
  return event.keyframes.at(-1)?.id === keyframe.id ? event.endMs : keyframe.timeMs;
}
