import { InputError } from "../errors.ts";

const MAX_QUOTED_CHARS: number = 60;

/** Puts the place before the message of any InputError, so that nested readers each add what they know. */
export function within<Result>(place: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${place}: ${error.message}`) : error;
  }
}

/** Short, and with control characters escaped, since it is printed on a terminal. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}…` : text;
}
