import { parse as parsePath } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Policy } from "../../operators/retain/policy.ts";
import { PRESETS } from "../../operators/retain/presets.ts";
import { InputError } from "../errors.ts";
import { isRecord } from "../is-record.ts";
import { fromEgoStream, isEgoStreamConfig } from "./egostream.ts";
import { blaming, oneOf, onlyKeys, parseOrRefuse, unknownChoice } from "./faults.ts";
import { POLICY_SHAPE, type PolicyFields, parsePolicyFields } from "./policy-schema.ts";
import type { Config } from "./schema.ts";
import { readSettingsFile, type Section } from "./settings-file.ts";

export interface ResolvedPolicy {
  policy: Policy;
  /** An EgoStream config has one. It may be over the limit, which `checkBudget` reports. */
  budgetTokens?: number;
}

/** What is left out is taken from the store's stream, or else is the default. */
export interface WantedStream {
  policy?: Policy;
  budgetTokens?: number;
  offloadBytes: number;
}

const MAX_NAME_CHARS: number = 100;
const PRESET_NAMES: readonly string[] = PRESETS.map(({ name }) => name);
const FIELD_KEYS: readonly string[] = Object.keys(POLICY_SHAPE);
/** `lookback policies --json` prints these beside a policy's own. */
const LISTING_KEYS: readonly string[] = ["row", "summary", "after", "default"];

const headingSchema = onlyKeys({
  extends: oneOf("policy", PRESET_NAMES).optional(),
  name: z
    .string()
    .min(1)
    .max(MAX_NAME_CHARS)
    .regex(/^\P{Cc}*$/u, "expected one line of text")
    .optional(),
  ...(Object.fromEntries(FIELD_KEYS.map((key) => [key, z.unknown().optional()])) as Record<never, never>),
});

export function isPolicyPath(given: string): boolean {
  return /\.(json|ya?ml)$/i.test(given);
}

/** Takes a preset's name, a file's path, or what such a file holds. */
export function resolvePolicy(given: string | object): ResolvedPolicy {
  if (typeof given !== "string") return fromContent({ ...given }, "custom");
  if (isPolicyPath(given)) {
    const content = readSettingsFile(given);
    return blaming(given, () => fromContent(content, parsePath(given).name.slice(0, MAX_NAME_CHARS)));
  }
  if (!PRESET_NAMES.includes(given))
    throw new InputError(`${unknownChoice("policy", given, PRESET_NAMES)}, or a .json, .yaml or .yml file`);
  return fromContent({ extends: given, name: given }, given);
}

export function wantedStream({ stream }: Config): WantedStream {
  return {
    ...(stream.policy === undefined ? {} : resolvePolicy(stream.policy)),
    ...(stream.budgetTokens === undefined ? {} : { budgetTokens: stream.budgetTokens }),
    offloadBytes: stream.offloadMb * 2 ** 20,
  };
}

function fromContent(content: Section, fallbackName: string): ResolvedPolicy {
  if (isEgoStreamConfig(content)) {
    const { fields, budgetTokens } = fromEgoStream(content);
    return { policy: { name: presetNameOf(fields) ?? fallbackName, ...fields }, budgetTokens };
  }
  const { name, ...own } = parseOrRefuse(headingSchema, withoutIdleKeys(content));
  if (Object.keys(own).length === 0)
    throw new InputError(`the policy sets nothing; expected any of extends, ${FIELD_KEYS.join(", ")}`);
  const base = PRESETS.find((preset) => preset.name === own.extends);
  const fields = parsePolicyFields(overlay({ ...base }, own));
  return { policy: { name: name ?? presetNameOf(fields) ?? fallbackName, ...fields } };
}

/** A key left blank counts as not set, unless null is a value that it takes. */
function withoutIdleKeys(content: Section): Section {
  const isSet = (key: string, value: unknown): boolean =>
    value === null ? key === "prune" || key === "retrieve" : value !== undefined;
  return Object.fromEntries(
    Object.entries(content).filter(([key, value]) => isSet(key, value) && !LISTING_KEYS.includes(key)),
  );
}

/** Sections are changed key by key. Anything else, the list of steps included, is replaced. */
function overlay(base: Section, changes: Section): Section {
  const changed = Object.entries(changes).map(([key, value]) => {
    const old = base[key];
    return [key, isRecord(old) && isRecord(value) ? { ...old, ...value } : value];
  });
  return { ...base, ...Object.fromEntries(changed) };
}

function presetNameOf(fields: PolicyFields): string | undefined {
  return PRESETS.find((preset) => isDeepStrictEqual({ ...preset, ...fields }, preset))?.name;
}
