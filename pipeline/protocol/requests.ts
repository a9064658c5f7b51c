import { z } from "zod";
import { MAX_LINE_CHARS } from "../../operators/lines.ts";
import { MEMORY_NAMES, type MemoryName } from "../../operators/recall/verdict.ts";
import { InputError } from "../errors.ts";
import type { Transaction } from "./replies.ts";

export const MAX_QUESTION_CHARS: number = 2000;
export const MIN_CHOICES: number = 2;
export const MAX_CHOICES: number = 10;
export const MAX_CHOICE_CHARS: number = 200;
export const MAX_DEADLINE_MS: number = 600_000;
export const DEFAULT_TIMELINE_LIMIT: number = 100;
export const MAX_TIMELINE_LIMIT: number = 1000;
/** For transactions, ids and camera names. */
export const MAX_NAME_CHARS: number = 200;

export const DEFAULT_SEARCH_LIMIT: number = 10;
export const MAX_SEARCH_LIMIT: number = 40;

export interface StatusRequest {
  transaction?: Transaction;
}

export interface AskRequest {
  transaction?: Transaction;
  question: string;
  choices?: string[];
  /** ISO 8601 with a zone. Nothing later may affect the answer. */
  at?: string;
  memory?: MemoryName;
  deadlineMs?: number;
}

export interface SearchRequest extends Pick<AskRequest, "transaction" | "choices" | "at" | "deadlineMs"> {
  query: string;
  from?: string;
  to?: string;
  limit: number;
}

export interface SummaryRequest extends Pick<AskRequest, "transaction" | "at"> {
  from?: string;
  to?: string;
  /** The span in words, such as "this morning". */
  when?: string;
}

export interface RememberRequest {
  transaction?: Transaction;
  text: string;
  /** The time that it is noted at, if not now. */
  at?: string;
}

export interface KeyframeRequest {
  transaction?: Transaction;
  id: string;
}

export interface TimelineRequest {
  transaction?: Transaction;
  /** ISO 8601 with a zone, as is `to`. */
  from?: string;
  to?: string;
  camera?: string;
  limit: number;
}

// An error quotes the request, so these keep it from growing with the request.
const MAX_QUOTED_ITEMS: number = 5;
const MAX_QUOTED_CHARS: number = 40;

function grouped(count: number): string {
  return count.toLocaleString("en-US");
}

function text(maxChars: number): z.ZodType<string> {
  const error = `expected text of at most ${grouped(maxChars)} characters`;
  return z
    .string({ error: (issue) => (issue.input === undefined ? `missing, ${error}` : error) })
    .trim()
    .refine((value) => value !== "", "expected text that is not blank")
    .refine((value) => [...value].length <= maxChars, error);
}

function wholeNumber(min: number, max: number): z.ZodType<number> {
  const error = `expected a whole number from ${grouped(min)} to ${grouped(max)}`;
  return z.number(error).refine((value) => Number.isInteger(value) && value >= min && value <= max, error);
}

const TIME_ERROR: string = "expected an ISO 8601 time with a zone, such as 2026-03-01T18:30:00Z";
export const timeSchema: z.ZodType<string> = z.union(
  [
    z.iso.datetime({ offset: true, error: TIME_ERROR }),
    z.iso.datetime({ offset: true, precision: z.TimePrecision.Minute, error: TIME_ERROR }),
  ],
  TIME_ERROR,
);

// JSON.parse rounds a number beyond 2^53, which then could not be echoed as given.
export const transactionSchema: z.ZodType<Transaction> = z.custom<Transaction>(
  (value) =>
    typeof value === "string"
      ? value.length <= MAX_NAME_CHARS
      : typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER,
  `expected text of at most ${MAX_NAME_CHARS} characters, or a number below 2^53`,
);

const CHOICES_ERROR: string = `expected a list of ${MIN_CHOICES} to ${MAX_CHOICES} texts`;

const choicesSchema: z.ZodType<string[]> = z
  .array(text(MAX_CHOICE_CHARS), CHOICES_ERROR)
  .refine((choices) => choices.length >= MIN_CHOICES && choices.length <= MAX_CHOICES, CHOICES_ERROR);

function isInOrder({ from, to }: { from?: string | undefined; to?: string | undefined }): boolean {
  return !(from && to && Date.parse(from) > Date.parse(to));
}

const ORDER_FAULT: { path: string[]; error: string } = {
  path: ["to"],
  error: 'expected a time no earlier than "from"',
};

export const askRequestSchema: z.ZodType<AskRequest> = request({
  question: text(MAX_QUESTION_CHARS),
  choices: choicesSchema.optional(),
  at: timeSchema.optional(),
  memory: z.enum(MEMORY_NAMES, `expected one of ${MEMORY_NAMES.join(", ")}`).optional(),
  deadlineMs: wholeNumber(1, MAX_DEADLINE_MS).optional(),
  transaction: transactionSchema.optional(),
});

export const keyframeRequestSchema: z.ZodType<KeyframeRequest> = request({
  id: text(MAX_NAME_CHARS),
  transaction: transactionSchema.optional(),
});

export const timelineRequestSchema: z.ZodType<TimelineRequest> = request({
  from: timeSchema.optional(),
  to: timeSchema.optional(),
  camera: text(MAX_NAME_CHARS).optional(),
  limit: wholeNumber(1, MAX_TIMELINE_LIMIT).default(DEFAULT_TIMELINE_LIMIT),
  transaction: transactionSchema.optional(),
}).refine(isInOrder, ORDER_FAULT);

export const searchRequestSchema: z.ZodType<SearchRequest> = request({
  query: text(MAX_QUESTION_CHARS),
  choices: choicesSchema.optional(),
  from: timeSchema.optional(),
  to: timeSchema.optional(),
  at: timeSchema.optional(),
  limit: wholeNumber(1, MAX_SEARCH_LIMIT).default(DEFAULT_SEARCH_LIMIT),
  deadlineMs: wholeNumber(1, MAX_DEADLINE_MS).optional(),
  transaction: transactionSchema.optional(),
}).refine(isInOrder, ORDER_FAULT);

export const summaryRequestSchema: z.ZodType<SummaryRequest> = request({
  from: timeSchema.optional(),
  to: timeSchema.optional(),
  when: text(MAX_NAME_CHARS).optional(),
  at: timeSchema.optional(),
  transaction: transactionSchema.optional(),
})
  .refine(isInOrder, ORDER_FAULT)
  .refine(({ from, to, when }) => !(when && (from || to)), {
    path: ["when"],
    error: 'expected it without "from" and "to"',
  });

export const rememberRequestSchema: z.ZodType<RememberRequest> = request({
  text: text(MAX_LINE_CHARS),
  at: timeSchema
    .refine(
      (time) => Date.parse(time) >= 0 && Date.parse(time) < Date.UTC(2200, 0),
      "expected a year from 1970 to 2199",
    )
    .optional(),
  transaction: transactionSchema.optional(),
});

export const statusRequestSchema: z.ZodType<StatusRequest> = request({
  transaction: transactionSchema.optional(),
});

export function parseAskRequest(value: unknown): AskRequest {
  return parse(askRequestSchema, value);
}

export function parseSearchRequest(value: unknown): SearchRequest {
  return parse(searchRequestSchema, value);
}

export function parseSummaryRequest(value: unknown): SummaryRequest {
  return parse(summaryRequestSchema, value);
}

export function parseRememberRequest(value: unknown): RememberRequest {
  return parse(rememberRequestSchema, value);
}

export function parseKeyframeRequest(value: unknown): KeyframeRequest {
  return parse(keyframeRequestSchema, value);
}

export function parseTimelineRequest(value: unknown): TimelineRequest {
  return parse(timelineRequestSchema, value);
}

export function parseStatusRequest(value: unknown): StatusRequest {
  return parse(statusRequestSchema, value);
}

/** The request's transaction if it has a valid one, however wrong the rest may be. */
export function transactionOf(value: unknown): Transaction | undefined {
  return isRecord(value) ? transactionSchema.safeParse(value.transaction).data : undefined;
}

/** Quotes a name from a request, shortened to fit an error message. */
export function quoted(name: string): string {
  return JSON.stringify(name.length > MAX_QUOTED_CHARS ? `${name.slice(0, MAX_QUOTED_CHARS)}…` : name);
}

/** An object with these keys alone. Null counts as absent, since many serialisers write it for "unset". */
function request<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape, z.core.$strict>>> {
  const withoutNulls = (value: unknown): unknown =>
    isRecord(value)
      ? Object.fromEntries(
          Object.entries(value).filter(([key, field]) => field !== null || !Object.hasOwn(shape, key)),
        )
      : value;
  const object = z.strictObject(shape, {
    error: (issue) => {
      if (issue.code !== "unrecognized_keys") return "expected a JSON object";
      const names = firstFew(issue.keys.map(quoted), ", ");
      const noun = issue.keys.length === 1 ? "key" : "keys";
      return `unknown ${noun} ${names} (known: ${Object.keys(shape).join(", ")})`;
    },
  });
  return z.preprocess(withoutNulls, object);
}

function parse<Request>(schema: z.ZodType<Request>, value: unknown): Request {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map(
    (issue) => `${z.core.toDotPath(issue.path) || "request"}: ${issue.message}`,
  );
  throw new InputError(firstFew(faults, "; "));
}

function firstFew(items: string[], separator: string): string {
  const rest = items.length - MAX_QUOTED_ITEMS;
  return [...items.slice(0, MAX_QUOTED_ITEMS), ...(rest > 0 ? [`and ${rest} more`] : [])].join(separator);
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
