/** Asks a file's questions of a memory of its stream. Only each question and its choices reach the product. */
import { from, lastValueFrom } from "rxjs";
import { sum } from "../../operators/maths.ts";
import type { KeyframeRef } from "../../operators/memory.ts";
import { chooseInSteps } from "../../operators/recall/choose.ts";
import type { MemoryName } from "../../operators/recall/verdict.ts";
import { describingMs } from "../bench/yardstick.ts";
import { isoTime } from "../present.ts";
import type { Verbs } from "../protocol/dispatch.ts";
import { MAX_DEADLINE_MS } from "../protocol/requests.ts";
import type { Runtime } from "../runtime.ts";
import { clipsOf } from "./clips.ts";
import type { Question, QuestionFile } from "./question-file.ts";
import { evidenceRank, isRightChoice, isRightText, median, type Outcome } from "./scoring.ts";

export interface AskSettings {
  memory: MemoryName | undefined;
  /** Also ask each question without its choices. */
  freeText: boolean;
}

const TIMED_KEYFRAMES: number = 5;

export async function* askQuestions(
  runtime: Runtime,
  verbs: Verbs,
  file: QuestionFile,
  settings: AskSettings,
): AsyncGenerator<Outcome> {
  const clips = clipsOf(runtime.memory, file.stream);
  const timesOf = (name: string, offsetS: number): number[] =>
    clips.filter((_, place) => file.stream[place] === name).map(({ startMs }) => startMs + offsetS * 1000);
  const askOne = async (labelled: Question): Promise<Outcome> => {
    const { id, dimension, question, choices, validUntil } = labelled;
    // A fact that stops being true is asked about at the last moment that it holds.
    const [untilMs] = validUntil ? timesOf(validUntil.file, validUntil.atS) : [];
    const request = {
      question,
      memory: settings.memory,
      deadlineMs: MAX_DEADLINE_MS,
      at: untilMs === undefined ? undefined : isoTime(untilMs),
    };
    const answer = await verbs.ask({ ...request, choices });
    const blind = await lastValueFrom(from(chooseInSteps(runtime.models, [], question, choices)));
    const free = settings.freeText ? await verbs.ask(request) : undefined;
    const spans = labelled.evidence.flatMap(({ file: name, startS, endS }) =>
      timesOf(name, startS).map((startMs) => ({ startMs, endMs: startMs + (endS - startS) * 1000 })),
    );
    return {
      id,
      dimension,
      answerable: labelled.answer !== null,
      found: answer.found,
      answer: answer.answer,
      right: isRightChoice(labelled, answer),
      confidence: answer.confidence,
      blindRight: blind.answer === labelled.answer,
      evidenceRank: evidenceRank(answer, spans),
      tookMs: answer.tookMs,
      free: free && { answer: free.answer, right: isRightText(labelled, free), tookMs: free.tookMs },
    };
  };
  for (const question of file.questions) yield await askOne(question);
}

export async function timeDescribing({ memory, models }: Runtime): Promise<number | null> {
  const events = [...memory.eventsIn({ sightedOnly: true })];
  const sample = events.filter((_, place) => place % Math.ceil(events.length / TIMED_KEYFRAMES) === 0);
  const timesMs: number[] = [];
  for (const { keyframes } of sample) {
    const { id } = keyframes[keyframes.length >> 1] as KeyframeRef;
    timesMs.push(await describingMs(models, id, () => memory.keyframeImage(id)));
  }
  return median(timesMs);
}

export function footageFigures({ memory }: Runtime): { footageS: number; textBytesPerMinute: number } {
  const events = [...memory.eventsIn({ sightedOnly: true })];
  const footageS = sum(events.map((event) => event.endMs - event.startMs)) / 1000;
  const textBytes = sum(events.map((event) => Buffer.byteLength(event.text)));
  return {
    footageS: Math.round(footageS * 10) / 10,
    textBytesPerMinute: Math.round((textBytes * 60) / footageS),
  };
}
