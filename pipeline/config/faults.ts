/** Schemas and errors that name what was given, and what may be. */
import { z } from "zod";
import { InputError } from "../errors.ts";

const MAX_REPORTED_FAULTS: number = 5;
const MAX_QUOTED_CHARS: number = 100;

export function unknownChoice(noun: string, given: unknown, choices: readonly string[]): string {
  const expected = `expected one of ${choices.join(", ")}`;
  if (typeof given !== "string") return expected;
  return `unknown ${noun} ${JSON.stringify(given.slice(0, MAX_QUOTED_CHARS))}; ${expected}`;
}

export function oneOf<const Choice extends string>(
  noun: string,
  choices: readonly Choice[],
): z.ZodEnum<{ [Name in Choice]: Name }> {
  return z.enum(choices, { error: ({ input }) => unknownChoice(noun, input, choices) });
}

export function onlyKeys<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? unknownChoice("key", issue.keys[0], Object.keys(shape))
        : undefined,
  });
}

export function parseOrRefuse<Output>(schema: z.ZodType<Output>, value: unknown): Output {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, MAX_REPORTED_FAULTS)
    .map(({ path, message }) =>
      [z.core.toDotPath(path), message.replace(/^Invalid \w+: /, "")].filter(Boolean).join(": "),
    );
  throw new InputError(faults.join("\n"));
}

/** Puts `origin` before each line of an InputError that `task` throws. */
export function blaming<Result>(origin: string, task: () => Result): Result {
  try {
    return task();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(error.message.replace(/^/gm, () => `${origin}: `));
  }
}
