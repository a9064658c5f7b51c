import { constants } from "node:os";

let onStop: (() => void) | undefined;

/** Until a command asks to stop in good order, a signal ends the process at once. */
export function handleSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    // A second signal does not force an exit, since npm passes on the one that the terminal also sends.
    process.on(signal, () => (onStop ? onStop() : process.exit(128 + constants.signals[signal])));
  }
}

export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    onStop = resolve;
  });
}

export function interruptAtOnce(): void {
  onStop = undefined;
}
