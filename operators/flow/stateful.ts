import { concat, defer, mergeMap, type Observable, type OperatorFunction } from "rxjs";

export interface Machine<Input, Output> {
  next(input: Input): Output[];
  /** What it still holds when the input ends. */
  flush(): Output[];
}

/** Runs a new state machine for each subscription. */
export function stateful<Input, Output>(
  create: () => Machine<Input, Output>,
): OperatorFunction<Input, Output> {
  return (source: Observable<Input>): Observable<Output> =>
    defer(() => {
      const machine = create();
      return concat(
        source.pipe(mergeMap((input) => machine.next(input))),
        defer(() => machine.flush()),
      );
    });
}
