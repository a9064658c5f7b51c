/** Memory in the shapes that the protocol promises. */

import { mergedFacets } from "../operators/consolidate/contexts.ts";
import { type Line, lineText } from "../operators/lines.ts";
import type { Spot } from "../operators/locate/spot.ts";
import { sum } from "../operators/maths.ts";
import type { MemoryEvent, Span } from "../operators/memory.ts";
import type { Outcome } from "../operators/recall/answer-questions.ts";
import { summarise } from "../operators/recall/summary.ts";
import { DAY_MS } from "../operators/recall/time-amounts.ts";
import { findTimePhrase } from "../operators/recall/time-phrases.ts";
import { InputError } from "./errors.ts";
import type {
  Answer,
  Evidence,
  KeyframeReply,
  Location,
  Spoken,
  SummaryReply,
  TimelineReply,
} from "./protocol/replies.ts";
import type { SummaryRequest, TimelineRequest } from "./protocol/requests.ts";
import type { StoreReader } from "./store/reader.ts";

export function isoTime(timeMs: number): string {
  return new Date(Math.ceil(timeMs)).toISOString();
}

function spokenOf({ startMs, endMs, speaker, text }: Line): Spoken {
  return { start: isoTime(startMs), end: isoTime(endMs), speaker, text };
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
    speech: event.lines.filter(({ kind }) => kind === "speech").map(spokenOf),
    ...mergedFacets(event.passages),
    keyframes: event.keyframes.map((keyframe) => keyframe.id),
    source: source && { file: source.file, startS: seconds(source.startUs), endS: seconds(source.endUs) },
  };
}

/** A millimetre, or about a pixel of a picture. */
export function thousandths(value: number): number {
  return Math.round(value * 1000) / 1000;
}

export function rounded<Values extends readonly number[]>(values: Values): Values {
  return values.map(thousandths) as readonly number[] as Values;
}

function locationOf({ frame, seenFrom, keyframeId, box, radiusM, standAtM, goneMs }: Spot): Location {
  return {
    frame,
    positionOf: radiusM === null ? "camera" : "object",
    radiusM: radiusM && thousandths(radiusM),
    standAtM: standAtM ? rounded(standAtM) : null,
    seenFrom: { positionM: rounded(seenFrom.positionM), orientation: seenFrom.orientation },
    snapshot: { keyframe: keyframeId, box: rounded(box) },
    goneSince: goneMs === null ? null : isoTime(goneMs),
  };
}

export function answerOf({ verdict, partial, tookMs }: Outcome): Answer {
  return {
    found: verdict.found,
    answer: verdict.answer,
    choice: verdict.choice,
    confidence: Math.round(verdict.confidence * 100) / 100,
    partial,
    tookMs: Math.round(tookMs),
    lastSeen: verdict.lastSeenMs === null ? null : isoTime(verdict.lastSeenMs),
    positionM: verdict.spot ? rounded(verdict.spot.positionM) : null,
    location: verdict.spot ? locationOf(verdict.spot) : null,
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

const DEFAULT_SUMMARY_MS: number = DAY_MS;

/** `nowMs` is the request's `at`, if it has one. */
export function summaryOf(
  memory: StoreReader,
  { from, to, when, at }: SummaryRequest,
  nowMs: number,
): SummaryReply {
  const named = when === undefined ? undefined : findTimePhrase(when, nowMs)?.span;
  if (when && !named)
    throw new InputError('when: expected a time such as "this morning", "yesterday" or "the last 2 hours"');
  const toMs = named?.toMs ?? (to ? Date.parse(to) : nowMs + 1);
  const fromMs = named?.fromMs ?? (from ? Date.parse(from) : toMs - DEFAULT_SUMMARY_MS);
  const { parts, text, more } = summarise(memory, { fromMs, toMs }, at ? nowMs : Number.POSITIVE_INFINITY);
  return {
    from: isoTime(fromMs),
    to: isoTime(toMs),
    events: sum(parts.map(({ eventCount }) => eventCount)),
    text,
    ...mergedFacets(parts),
    parts: parts.map(({ startMs, endMs, eventCount, highlights, keyLines, ...facets }) => ({
      start: isoTime(startMs),
      end: isoTime(endMs),
      events: eventCount,
      text: highlights.map(({ line }) => lineText(line)).join(" "),
      eventIds: [...new Set(highlights.map(({ eventId }) => eventId))],
      speech: keyLines.map(spokenOf),
      ...facets,
    })),
    more,
  };
}
