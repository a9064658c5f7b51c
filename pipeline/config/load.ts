import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { parse, YAMLParseError } from "yaml";
import { z } from "zod";
import { InputError, messageOf } from "../errors.ts";
import { readTextFile } from "../text-file.ts";
import { type Config, configSchema, PROFILES } from "./schema.ts";

/** Values by dotted key, such as `mqtt.port`, each with where it came from. */
type Settings = Map<string, { value: unknown; origin: string }>;

export interface FlagValue {
  key: string;
  flag: string;
  text: string | undefined;
}

const DEFAULT_FILE: string = "lookback.yaml";
const MAX_FILE_BYTES: number = 1024 * 1024;
const PATH_KEYS: readonly string[] = ["store", "models.cache", "models.folder"];
const MODEL_KEYS: readonly string[] = ["models.scene", "models.vlm", "models.imageText", "models.text"];

/** Every key that holds a value, with its schema. */
export const CONFIG_KEYS: ReadonlyMap<string, z.ZodType> = new Map(
  Object.entries(configSchema.shape).flatMap(([name, schema]): [string, z.ZodType][] =>
    schema instanceof z.ZodPrefault
      ? Object.entries(schema.unwrap().shape).map(([inner, field]) => [`${name}.${inner}`, field])
      : [[name, schema]],
  ),
);

export function environmentName(key: string): string {
  return `LOOKBACK_${key.replace(/[A-Z]/g, "_$&").replace(".", "_").toUpperCase()}`;
}

/** Flags win over the environment, that over the file, and that over the profile. Reports all faults at once. */
export function loadConfig(
  file: string | undefined,
  flags: readonly FlagValue[],
  env: NodeJS.ProcessEnv,
): Config {
  const path = file ?? (env.LOOKBACK_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined));
  const fromEnvironment = [...CONFIG_KEYS.keys()].map((key) => {
    const flag = environmentName(key);
    return { key, flag, text: env[flag] || undefined };
  });
  const given: Settings = new Map([
    ...(path === undefined ? [] : readFile(path)),
    ...readTexts([...fromEnvironment, ...flags]),
  ]);
  const profile = configSchema.shape.profile.safeParse(given.get("profile")?.value).data ?? "default";
  const settings: Settings = new Map([...flatten(PROFILES[profile], "the profile"), ...given]);

  const faults = [...settings].flatMap(([key, { value, origin }]) => {
    const issue = CONFIG_KEYS.get(key)?.safeParse(value).error?.issues[0];
    const fault = CONFIG_KEYS.has(key)
      ? issue?.message.replace(/^Invalid \w+: /, "")
      : explainUnknownKey(key);
    return fault ? [`${origin}: ${key}: ${fault}`] : [];
  });
  if (faults.length > 0) throw new InputError(faults.join("\n"));
  return configSchema.parse(nest(settings));
}

function explainUnknownKey(key: string): string {
  const keys = [...CONFIG_KEYS.keys()];
  const bare = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, "");
  const alike = keys.find((known) => bare(known) === bare(key));
  if (alike) return `unknown key; did you mean ${alike}?`;
  const siblings = keys.filter((known) => known.startsWith(`${key.split(".")[0]}.`));
  const known = siblings.length > 0 ? siblings : Object.keys(configSchema.shape);
  return `unknown key; expected one of ${known.join(", ")}`;
}

function readFile(path: string): Settings {
  const text = readTextFile(path, MAX_FILE_BYTES).replace(/\r\n?/g, "\n");
  let content: unknown;
  try {
    // The parser's own messages quote the line, which may hold a password.
    content = parse(text, { prettyErrors: false, logLevel: "error" }) ?? {};
  } catch (error) {
    const line = error instanceof YAMLParseError ? `:${text.slice(0, error.pos[0]).split("\n").length}` : "";
    throw new InputError(`${path}${line}: not valid YAML or JSON: ${messageOf(error)}`);
  }
  if (!isSection(content)) throw new InputError(`${path}: expected settings, as lines of "key: value"`);
  return withPathsFrom(dirname(path), flatten(content, path));
}

/** A text stays text where the key takes it, so that a password of digits is not read as a number. */
function readTexts(values: readonly FlagValue[]): Settings {
  const settings: Settings = new Map();
  for (const { key, flag, text } of values) {
    if (text === undefined) continue;
    const readings = [text, jsonOf(text), [text]];
    const value = readings.find((reading) => CONFIG_KEYS.get(key)?.safeParse(reading).success);
    settings.set(key, { value: value ?? jsonOf(text), origin: flag });
  }
  return withPathsFrom(".", settings);
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text) ?? text;
  } catch {
    return text;
  }
}

function withPathsFrom(folder: string, settings: Settings): Settings {
  const locate = (path: string): string => resolve(folder, path.replace(/^~(?=\/|$)/, homedir()));
  const locateSource = (source: unknown): unknown =>
    typeof source === "string" && source !== "" && !/^\w+:/.test(source) ? locate(source) : source;
  for (const [key, setting] of settings) {
    const { value } = setting;
    if (key === "sources" && Array.isArray(value)) setting.value = value.map(locateSource);
    if (typeof value !== "string" || value === "") continue;
    if (PATH_KEYS.includes(key) || (MODEL_KEYS.includes(key) && value.endsWith(".json")))
      setting.value = locate(value);
  }
  return settings;
}

function isSection(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A key left blank counts as not set. */
function flatten(content: object, origin: string): Settings {
  const entries = Object.entries(content).flatMap(([name, value]): [string, unknown][] =>
    isSection(value) && !CONFIG_KEYS.has(name)
      ? Object.entries(value).map(([inner, field]) => [`${name}.${inner}`, field])
      : [[name, value]],
  );
  return new Map(
    entries.filter(([, value]) => value !== null).map(([key, value]) => [key, { value, origin }]),
  );
}

function nest(settings: Settings): object {
  const nested: Record<string, unknown> = {};
  for (const [key, { value }] of settings) {
    const [name = key, inner] = key.split(".");
    nested[name] = inner ? { ...(nested[name] as object), [inner]: value } : value;
  }
  return nested;
}
