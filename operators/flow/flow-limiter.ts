import { type MonoTypeOperatorFunction, Observable, tap } from "rxjs";

/**
 * Keeps one item in flight between `admit` and `release`, and the newest one waiting. Older ones are
 * dropped at the entrance, so the stages between never hold a backlog. Each stage must give one output
 * for each input. An adaptation of MediaPipe's flow limiter. It serves one subscription at a time.
 */
export class FlowLimiter<Item> {
  private advance: (() => void) | undefined;
  private waiting: { item: Item } | undefined;
  private onRoom: (() => void) | undefined;

  constructor(private readonly onDrop: (item: Item) => void) {}

  admit(): MonoTypeOperatorFunction<Item> {
    return (source: Observable<Item>): Observable<Item> =>
      new Observable((subscriber) => {
        let inFlight = false;
        let ended = false;
        const advance = (): void => {
          const next = this.takeWaiting();
          inFlight = next !== undefined;
          if (next) subscriber.next(next.item);
          else if (ended) subscriber.complete();
        };
        this.advance = advance;
        subscriber.add(() => this.dropWaiting());
        return source.subscribe({
          next: (item: Item): void => {
            this.dropWaiting();
            this.waiting = { item };
            if (!inFlight) advance();
          },
          error: (error: unknown): void => subscriber.error(error),
          complete: (): void => {
            ended = true;
            if (!inFlight) advance();
          },
        });
      });
  }

  release<Output>(): MonoTypeOperatorFunction<Output> {
    return tap(() => this.advance?.());
  }

  /** A source that awaits this before each item loses none. */
  room(): Promise<void> {
    return new Promise((resolve) => {
      if (this.waiting) this.onRoom = resolve;
      else resolve();
    });
  }

  private takeWaiting(): { item: Item } | undefined {
    const taken = this.waiting;
    this.waiting = undefined;
    this.onRoom?.();
    return taken;
  }

  private dropWaiting(): void {
    const dropped = this.takeWaiting();
    if (dropped) this.onDrop(dropped.item);
  }
}
