import { InputError } from "../errors.ts";
import { findContainerFault } from "./container.ts";
import { DecoderProcess } from "./decoder-process.ts";
import { explainFault } from "./faults.ts";
import { type FrameLimits, type Plan, planCapture } from "./plan.ts";
import { type CapturedFrame, monotonicUs } from "./protocol.ts";
import { checkFile, describeSource, type Source } from "./source.ts";

export type { CapturedFrame };

export interface CaptureOptions extends FrameLimits {
  /** How long a frame may be overdue before the source counts as stalled. */
  stallTimeoutMs: number;
  signal: AbortSignal;
}

export type Capture = AsyncGenerator<CapturedFrame, { durationUs: number }>;

/** GStreamer scans its plugins the first time that it runs. */
const OPEN_TIMEOUT_MS = 60_000;
/** A file cannot stall as a camera does, but it can be slow to decode on a busy machine. */
const MIN_FILE_TIMEOUT_MS = 60_000;
/** Node treats a longer delay as 1 ms. */
const MAX_TIMER_MS: number = 2 ** 31 - 1;

/**
 * The frames of a source, at most `maxFps` a second and `maxEdgePx` on their longest edge.
 *
 * A file is decoded a few frames ahead of the caller, and returns its duration at the end. A live source
 * keeps only its newest frame, and throws when it fails or stalls. Aborting throws the signal's reason.
 */
export function captureFrames(source: Source, options: CaptureOptions): Capture {
  return capturePlan(source, planCapture(source, options), options);
}

/** Like `captureFrames`, for a plan that is already made. */
export function capturePlan(source: Source, plan: Plan, options: CaptureOptions): Capture {
  const returned = new AbortController();
  const capture = run(source, plan, options, returned.signal);
  // A generator queues return() behind a waiting next(), which in a stall would hold up the teardown.
  const finish = capture.return.bind(capture);
  capture.return = (value: Parameters<Capture["return"]>[0]): ReturnType<Capture["return"]> => {
    returned.abort();
    return finish(value);
  };
  return capture;
}

/** Throws an `InputError` unless the file looks whole and its first frame decodes. */
export async function probeFile(path: string): Promise<void> {
  checkFile(path);
  await checkContainer(path);
  const { signal } = new AbortController();
  const capture = captureFrames(
    { kind: "file", path },
    { maxFps: 1000, maxEdgePx: 64, stallTimeoutMs: 0, signal },
  );
  await capture.next();
  await capture.return({ durationUs: 0 });
}

async function* run(source: Source, plan: Plan, options: CaptureOptions, returned: AbortSignal): Capture {
  const { signal, stallTimeoutMs, maxFps } = options;
  signal.throwIfAborted();
  if (source.kind === "file") checkFile(source.path);
  const name = describeSource(source);
  const patienceMs = Math.max(stallTimeoutMs, source.kind === "file" ? MIN_FILE_TIMEOUT_MS : 0);
  const frameTimeoutMs = Math.min(patienceMs + 1000 / maxFps, MAX_TIMER_MS);

  const openedUs = monotonicUs();
  const decoder = new DecoderProcess();
  const close = (): void => void decoder.close();
  signal.addEventListener("abort", close);
  returned.addEventListener("abort", close);
  try {
    let lastUs: number | undefined;
    let answer = await decoder.ask({ kind: "open", plan, openedUs }, OPEN_TIMEOUT_MS);
    if (answer.kind === "timeout") throw new Error(`${name}: did not open in ${OPEN_TIMEOUT_MS / 1000} s`);
    while (answer.kind === "opened" || answer.kind === "frame") {
      if (answer.kind === "frame") {
        lastUs = answer.frame.timeUs;
        yield answer.frame;
      }
      answer = await decoder.ask({ kind: "next" }, frameTimeoutMs);
    }

    signal.throwIfAborted();
    if (answer.kind === "closed") return { durationUs: lastUs ?? 0 };
    if (answer.kind === "timeout") throw new Error(`${name}: stalled, no frame for ${patienceMs / 1000} s`);
    // A cut-off file is the better explanation of whatever the decoder made of it.
    if (source.kind === "file") await checkContainer(source.path);
    if (answer.kind === "fault") throw explainFault(source, answer.fault);
    if (source.kind !== "file" && source.kind !== "pipeline") throw new Error(`${name}: the stream ended`);
    if (lastUs === undefined) throw new InputError(`${name}: has no video frames that can be decoded`);
    return { durationUs: answer.durationUs };
  } finally {
    signal.removeEventListener("abort", close);
    await decoder.close();
  }
}

async function checkContainer(path: string): Promise<void> {
  const fault = await findContainerFault(path);
  if (fault) throw new InputError(`${path}: ${fault}`);
}
