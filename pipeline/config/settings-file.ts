import { parse, YAMLParseError } from "yaml";
import { InputError, messageOf } from "../errors.ts";
import { isRecord } from "../is-record.ts";
import { readTextFile } from "../text-file.ts";

export type Section = Record<string, unknown>;

const MAX_FILE_BYTES: number = 1024 * 1024;

export function readSettingsFile(path: string): Section {
  const text = readTextFile(path, MAX_FILE_BYTES).replace(/\r\n?/g, "\n");
  let content: unknown;
  try {
    // The parser's own messages quote the line, which may hold a password.
    content = parse(text, { prettyErrors: false, logLevel: "error" }) ?? {};
  } catch (error) {
    const line = error instanceof YAMLParseError ? `:${text.slice(0, error.pos[0]).split("\n").length}` : "";
    throw new InputError(`${path}${line}: not valid YAML or JSON: ${messageOf(error)}`);
  }
  if (!isRecord(content)) throw new InputError(`${path}: expected settings, as lines of "key: value"`);
  return content;
}
