import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import {
  type Capture,
  type CapturedFrame,
  type CaptureOptions,
  captureFrames,
} from "../../../pipeline/capture/capture.ts";
import { parseSource } from "../../../pipeline/capture/source.ts";

export function options(overrides: Partial<CaptureOptions> = {}): CaptureOptions {
  const { signal } = new AbortController();
  return { maxFps: 1000, maxEdgePx: 512, stallTimeoutMs: 20_000, signal, ...overrides };
}

export function open(source: string, overrides: Partial<CaptureOptions> = {}) {
  return captureFrames(parseSource(source), options(overrides));
}

/** Frames that came before a failure are left in `frames`. */
export async function drain(capture: Capture, frames: CapturedFrame[] = []) {
  for (;;) {
    const step = await capture.next();
    if (step.done) return { frames, timesUs: frames.map((frame) => frame.timeUs), ...step.value };
    frames.push(step.value);
  }
}

export async function next(capture: Capture) {
  const step = await capture.next();
  if (step.done) throw new Error("the capture ended early");
  return step.value;
}

export async function take(capture: Capture, count: number) {
  const frames: CapturedFrame[] = [];
  for await (const frame of capture) if (frames.push(frame) === count) break;
  return frames;
}

export async function failureOf(work: Promise<unknown>): Promise<Error> {
  return work.then(
    () => Promise.reject(new Error("expected a failure")),
    (error) => error,
  );
}

/** Names files in a folder that is removed after the suite. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "lookback-capture-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name: string) => join(folder, name);
}

export function childPids() {
  const list = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8");
  return list.split(" ").filter(Boolean).map(Number);
}
