import { setTimeout as sleep } from "node:timers/promises";
import { mayPass, Refusal } from "./faults.ts";

const FIRST_WAIT_MS: number = 250;
/** If a server asks for longer, the built-in model is the quicker way. */
const MAX_WAIT_MS: number = 10_000;

export interface RetryLimits {
  retries: number;
  /** By `performance.now()`. No wait runs past it. */
  deadlineMs: number;
  signal: AbortSignal;
}

/** Tries again after a fault that may pass, and waits twice as long each time. */
export async function withRetries<Result>(
  attempt: () => Promise<Result>,
  { retries, deadlineMs, signal }: RetryLimits,
): Promise<Result> {
  for (let done = 0; ; done++) {
    try {
      return await attempt();
    } catch (error) {
      const waitMs = Math.max(FIRST_WAIT_MS * 2 ** done, error instanceof Refusal ? error.retryAfterMs : 0);
      const fits = waitMs <= MAX_WAIT_MS && performance.now() + waitMs < deadlineMs;
      if (done >= retries || !mayPass(error) || !fits) throw error;
      await sleep(waitMs, undefined, { signal });
    }
  }
}
