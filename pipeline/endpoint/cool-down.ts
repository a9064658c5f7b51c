const FAILURES_BEFORE_REST: number = 3;
const FIRST_REST_MS: number = 30_000;
const MAX_REST_MS: number = 600_000;

/** Rests an endpoint that keeps failing, so that a dead server does not cost every call its timeout. */
export class CoolDown {
  private failuresInARow: number = 0;
  private untilMs: number = 0;

  get isResting(): boolean {
    return performance.now() < this.untilMs;
  }

  succeeded(): void {
    this.failuresInARow = 0;
    this.untilMs = 0;
  }

  /** The length of the rest that this failure starts, or 0. Each rest is twice the last. */
  failed(): number {
    // Calls that were already in flight tell nothing new.
    if (this.isResting) return 0;
    const earlierRests = ++this.failuresInARow - FAILURES_BEFORE_REST;
    if (earlierRests < 0) return 0;
    const restMs = Math.min(FIRST_REST_MS * 2 ** earlierRests, MAX_REST_MS);
    this.untilMs = performance.now() + restMs;
    return restMs;
  }
}
