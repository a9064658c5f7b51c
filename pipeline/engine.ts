/** Runs the graph, and gives the commands and MQTT their handles on it. */
import type { Logger } from "pino";
import {
  from,
  fromEvent,
  lastValueFrom,
  mergeMap,
  type Observable,
  Subject,
  takeUntil,
  tap,
  throwError,
} from "rxjs";
import type { FrameFate } from "../operators/perceive/embed-scenes.ts";
import type { Inquiry } from "../operators/recall/answer-questions.ts";
import type { StreamKeeper } from "../operators/retain/stream-keeper.ts";
import type { Camera, CameraContext } from "./cameras.ts";
import type { Config } from "./config/schema.ts";
import { InputError, messageOf } from "./errors.ts";
import { type GraphOutput, memoryGraph } from "./graph.ts";
import type { RunningModels } from "./inference/running-models.ts";
import { answerOf, evidenceOf, isoTime, keyframeOf, timelineOf } from "./present.ts";
import type { Verbs } from "./protocol/dispatch.ts";
import type { Answer, Evidence, KeyframeReply, TimelineReply } from "./protocol/replies.ts";
import type { AskRequest, KeyframeRequest, TimelineRequest } from "./protocol/requests.ts";
import { type FrameCounts, type RunReport, type Status, statusOf } from "./status.ts";
import type { StoreReader } from "./store/reader.ts";
import { StoreWriter } from "./store/writer.ts";

export interface EngineOptions {
  config: Config;
  log: Logger;
  models: RunningModels;
  /** With a writer, the deliberate lane runs too. */
  memory: StoreReader;
  stream: StreamKeeper | undefined;
  cameras?(context: CameraContext): Camera[];
  /** In real time, deliberate work is thinned to keep up. */
  realTime?: boolean;
}

const REPORT_EVERY_MS: number = 2000;

export class Engine implements Verbs {
  /** Events, as they get their descriptions. */
  readonly described: Subject<Evidence> = new Subject();
  /** Settles when the graph ends: after `finish` or `stop`, or on a fault that it cannot carry on from. */
  readonly ended: Promise<void>;
  /** The first fault that it did carry on from. */
  firstFault: unknown;
  private readonly questions: Subject<Inquiry> = new Subject();
  private readonly askers: Map<Inquiry, { resolve(answer: Answer): void; reject(error: unknown): void }> =
    new Map();
  private readonly stopping: AbortController = new AbortController();
  private readonly frames: FrameCounts = { in: 0, processed: 0, gated: 0, dropped: 0, failed: 0 };
  private readonly writer: StoreWriter | undefined;
  private lastFault: RunReport["lastFault"] = null;
  private isAccepting: boolean = true;

  constructor(private readonly options: EngineOptions) {
    this.writer = options.memory instanceof StoreWriter ? options.memory : undefined;
    this.ended = this.run();
    // Callers hear of a failure when they next wait for the end.
    this.ended.catch(() => {});
  }

  /** Takes no more questions, and waits for the cameras to end and all deliberate work to be done. */
  finish(): Promise<void> {
    this.isAccepting = false;
    this.questions.complete();
    return this.ended;
  }

  /** Stores what the cameras have seen, and leaves deliberate work on the queue. */
  stop(): Promise<void> {
    this.stopping.abort();
    this.options.stream?.stopCatchingUp();
    return this.finish();
  }

  ask({ question, choices, at, memory, deadlineMs }: AskRequest): Promise<Answer> {
    if (!this.isAccepting) return Promise.reject(new Error("the device is stopping"));
    if (memory === "stream" && !this.options.stream)
      return Promise.reject(new InputError("memory: the stream is turned off by stream.enabled"));
    const inquiry: Inquiry = {
      question,
      choices,
      untilMs: at ? Date.parse(at) : Number.POSITIVE_INFINITY,
      reads: memory === "text" || memory === "stream" ? memory : "keyframes",
      deadlineMs: deadlineMs ?? this.options.config.question.deadlineMs,
    };
    return new Promise((resolve, reject) => {
      this.askers.set(inquiry, { resolve, reject });
      this.questions.next(inquiry);
    });
  }

  async keyframe({ id }: KeyframeRequest): Promise<KeyframeReply> {
    return keyframeOf(this.options.memory, id);
  }

  async timeline(request: TimelineRequest): Promise<TimelineReply> {
    return timelineOf(this.options.memory, request);
  }

  async status(): Promise<Status> {
    return statusOf(this.options.memory, true, this.report());
  }

  private async run(): Promise<void> {
    const { config, models, memory, stream, cameras, realTime = false } = this.options;
    const stopped = fromEvent(this.stopping.signal, "abort");
    const crashed: Observable<never> = from(models.crashed).pipe(
      mergeMap((error) => throwError(() => error)),
    );
    const graph = memoryGraph({
      models,
      memory,
      writer: this.writer,
      stream,
      cameras:
        cameras?.({
          settings: config.capture,
          stop: this.stopping.signal,
          onFault: (error) => this.noteFault(error),
        }) ?? [],
      questions: this.questions,
      stopped,
      reflex: config.reflex,
      mayHurry: realTime,
      countFrame: (fate, error) => this.countFrame(fate, error),
    });
    const saveReport = async (): Promise<void> =>
      this.writer?.saveWriterReport(this.report()).catch((error) => this.noteFault(error));
    const reporting = setInterval(saveReport, REPORT_EVERY_MS);
    try {
      void saveReport();
      await lastValueFrom(
        graph.pipe(
          takeUntil(crashed),
          tap((output) => this.deliver(output)),
        ),
        { defaultValue: undefined },
      );
    } finally {
      this.isAccepting = false;
      this.stopping.abort();
      clearInterval(reporting);
      for (const asker of this.askers.values())
        asker.reject(new Error("the device stopped before it had an answer"));
      await saveReport();
    }
  }

  private deliver(output: GraphOutput): void {
    if (output.lane === "deliberate") {
      const { job, described, error } = output;
      if (described) this.described.next(evidenceOf(described));
      const failure =
        job.kind === "stream"
          ? "could not update the stream"
          : `could not ${job.kind} ${job.id}, and will try again at the next start`;
      if (error) this.noteFault(new Error(`${failure}: ${messageOf(error)}`));
      return;
    }
    const asker = this.askers.get(output.inquiry);
    this.askers.delete(output.inquiry);
    if ("error" in output) asker?.reject(output.error);
    else asker?.resolve(answerOf(output.verdict, output.partial, output.tookMs));
  }

  private countFrame(fate: FrameFate | "dropped", error: unknown): void {
    this.frames.in++;
    this.frames[fate]++;
    if (error) this.noteFault(error);
  }

  private noteFault(error: unknown): void {
    const message = messageOf(error);
    // A camera that stays away would say the same thing every few seconds.
    const isRepeat =
      this.lastFault?.message === message && Date.now() - Date.parse(this.lastFault.at) < 60_000;
    if (isRepeat) return;
    this.options.log.warn(message);
    this.firstFault ??= error;
    this.lastFault = { at: isoTime(Date.now()), message };
  }

  private report(): RunReport {
    const { models, config, stream } = this.options;
    return {
      reportedAt: isoTime(Date.now()),
      frames: { ...this.frames },
      models: models.reports,
      unavailableProviders: models.unavailableProviders,
      budgets: { answerMs: config.question.deadlineMs },
      stream: stream?.report() ?? null,
      lastFault: this.lastFault,
    };
  }
}
