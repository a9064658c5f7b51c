/** Memory in the shapes that the protocol promises. */
import type { MemoryEvent } from "../operators/memory.ts";
import type { Verdict } from "../operators/recall/verdict.ts";
import type { Answer, Evidence, KeyframeReply, TimelineReply } from "./protocol/replies.ts";
import type { TimelineRequest } from "./protocol/requests.ts";
import type { Span, StoreReader } from "./store/reader.ts";

export function isoTime(timeMs: number): string {
  return new Date(Math.ceil(timeMs)).toISOString();
}

export function evidenceOf(event: MemoryEvent): Evidence {
  const { source } = event;
  const seconds = (timeUs: number): number => Math.round(timeUs / 1000) / 1000;
  return {
    id: event.id,
    camera: event.camera,
    start: isoTime(event.startMs),
    end: isoTime(event.endMs),
    text: event.text,
    keyframes: event.keyframes.map((keyframe) => keyframe.id),
    source: source && { file: source.file, startS: seconds(source.startUs), endS: seconds(source.endUs) },
  };
}

export function answerOf(verdict: Verdict, partial: boolean, tookMs: number): Answer {
  return {
    found: verdict.found,
    answer: verdict.answer,
    choice: verdict.choice,
    confidence: Math.round(verdict.confidence * 100) / 100,
    partial,
    tookMs: Math.round(tookMs),
    lastSeen: verdict.lastSeenMs === null ? null : isoTime(verdict.lastSeenMs),
    positionM: null,
    evidence: verdict.evidence.map(evidenceOf),
  };
}

export function keyframeOf(memory: StoreReader, id: string): KeyframeReply {
  const { camera, timeMs, width, height, jpeg } = memory.keyframe(id);
  const base64 = Buffer.from(jpeg).toString("base64");
  return { id, camera, time: isoTime(timeMs), width, height, mimeType: "image/jpeg", base64 };
}

export function spanOf({ from, to, camera }: TimelineRequest): Span {
  return { fromMs: from ? Date.parse(from) : undefined, toMs: to ? Date.parse(to) : undefined, camera };
}

export function timelineOf(memory: StoreReader, request: TimelineRequest): TimelineReply {
  const { from, limit } = request;
  const events = memory.timeline({ ...spanOf(request), limit: limit + 1 });
  return {
    events: (from ? events.slice(0, limit) : events.slice(-limit)).map(evidenceOf),
    more: events.length > limit,
  };
}
