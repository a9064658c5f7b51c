import fc from "fast-check";
import { concatMap, delay, from, lastValueFrom, of, toArray } from "rxjs";
import { TestScheduler } from "rxjs/testing";
import { expect, test } from "vitest";
import { FlowLimiter } from "../../../operators/flow/flow-limiter.ts";

function limited(input: string, expected: string, subscription?: string) {
  const dropped: string[] = [];
  new TestScheduler((actual, wanted) => expect(actual).toEqual(wanted)).run(({ cold, expectObservable }) => {
    const limiter = new FlowLimiter<string>((item) => dropped.push(item));
    const slowStage = concatMap((item: string) => of(item).pipe(delay(4)));
    expectObservable(cold(input).pipe(limiter.admit(), slowStage, limiter.release()), subscription).toBe(
      expected,
    );
  });
  return dropped.join("");
}

test("passes everything when the stages keep up", () => {
  expect(limited("a----b----|", "----a----b|")).toBe("");
});

test("keeps only the newest item waiting, and finishes it after the source ends", () => {
  expect(limited("abcd|", "----a---(d|)")).toBe("bc");
});

test("handles empty, never, error and unsubscribe", () => {
  expect(limited("|", "|")).toBe("");
  expect(limited("-", "-")).toBe("");
  expect(limited("ab#", "--#")).toBe("b");
  expect(limited("ab------", "--", "^-!")).toBe("b");
});

test("under any load, every item is done or dropped, and none is older than two stages' time", () => {
  const property = fc.property(fc.array(fc.integer({ min: 0, max: 15 }), { maxLength: 60 }), (gapsMs) => {
    const scheduler = new TestScheduler(() => {});
    let accounted = 0;
    scheduler.run(() => {
      const limiter = new FlowLimiter<number>(() => accounted++);
      from(gapsMs)
        .pipe(
          concatMap((gapMs) =>
            of(0).pipe(
              delay(gapMs),
              concatMap(() => of(scheduler.now())),
            ),
          ),
          limiter.admit(),
          concatMap((bornMs) => of(bornMs).pipe(delay(10))),
          limiter.release(),
        )
        .subscribe((bornMs) => {
          if (scheduler.now() - (bornMs as number) <= 20) accounted++;
        });
    });
    expect(accounted).toBe(gapsMs.length);
  });
  fc.assert(property, { seed: 3 });
});

test("a source that waits for room loses nothing", async () => {
  const dropped: number[] = [];
  const limiter = new FlowLimiter<number>((item) => dropped.push(item));
  async function* source() {
    for (let item = 0; item < 20; item++) {
      await limiter.room();
      yield item;
    }
  }
  const slowStage = concatMap((item: number) => of(item).pipe(delay(1)));
  const done = await lastValueFrom(
    from(source()).pipe(limiter.admit(), slowStage, limiter.release(), toArray()),
  );
  expect(done).toEqual([...Array(20).keys()]);
  expect(dropped).toEqual([]);
});
