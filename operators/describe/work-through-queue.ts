import { defer, EMPTY, exhaustMap, expand, type Observable, type OperatorFunction } from "rxjs";
import type { Job, MemoryEvent, MemoryReader, MemoryWriter } from "../memory.ts";
import { type LargeModels, ModelsGoneError } from "../models.ts";
import type { StreamKeeper } from "../retain/stream-keeper.ts";
import { describeEvent, FULL_EFFORT, HURRIED_EFFORT } from "./describe-event.ts";
import { looksOf, type PictureSource } from "./pictures.ts";

export interface DeliberateContext extends PictureSource {
  memory: MemoryReader;
  writer: MemoryWriter;
  models: LargeModels;
  /** It reads keyframes oldest first, so it waits until the queue has left none unseen. */
  stream?: Pick<StreamKeeper, "backlog" | "advance"> | undefined;
  /** With more events than this waiting, each gets less effort. If it is infinite, nothing is hurried. */
  hurryAboveBacklog: number;
}

export interface JobResult {
  job: Job | { kind: "stream" };
  described?: MemoryEvent | undefined;
  error?: unknown;
}

/**
 * Each input is a nudge: the store's queue may have work. Jobs run one at a time until it is empty,
 * and the output completes when the nudges have ended and no job is left.
 */
export function workThroughQueue(context: DeliberateContext): OperatorFunction<unknown, JobResult> {
  const runNext = (): Observable<JobResult> => {
    const job = context.writer.nextJob();
    if (job) return defer(() => runJob(context, job));
    const { stream, hurryAboveBacklog } = context;
    if (!stream || stream.backlog() === 0) return EMPTY;
    return defer(() => advance(stream, Number.isFinite(hurryAboveBacklog)));
  };
  // A nudge that comes during a job can be ignored, since the queue is read again after each.
  return exhaustMap(() => runNext().pipe(expand(runNext, 1)));
}

async function advance(stream: Pick<StreamKeeper, "advance">, mayHurry: boolean): Promise<JobResult> {
  const job = { kind: "stream" } as const;
  try {
    await stream.advance(mayHurry);
    return { job };
  } catch (error) {
    if (error instanceof ModelsGoneError) throw error;
    return { job, error };
  }
}

async function runJob(context: DeliberateContext, job: Job): Promise<JobResult> {
  const { memory, writer, models } = context;
  try {
    if (job.kind === "index") {
      await looksOf(context, job.id, "deliberate");
    } else if (job.kind === "see") {
      await writer.saveVisualTokens(
        job.id,
        await models.see(await memory.keyframeImage(job.id), "deliberate"),
      );
    } else {
      const event = memory.event(job.id);
      if (!event) throw new Error(`event ${job.id} is not in the store`);
      const effort = writer.backlog("describe") > context.hurryAboveBacklog ? HURRIED_EFFORT : FULL_EFFORT;
      await writer.saveDescription(job.id, await describeEvent(context, event, effort));
      return { job, described: memory.event(job.id) };
    }
    return { job };
  } catch (error) {
    if (error instanceof ModelsGoneError) throw error;
    await writer.setAside(job);
    return { job, error };
  }
}
