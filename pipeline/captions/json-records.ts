/** The objects of a JSON-lines file or of one array, each with its line, which JSON.parse alone cannot give. */
import { InputError, messageOf } from "../errors.ts";
import { LINE_BREAK } from "../text-file.ts";
import { quoted } from "./faults.ts";

export type Fields = Readonly<Record<string, unknown>>;

export interface JsonRecord {
  /** Such as "line 3", or "line 1, entry 3" in an array. */
  place: string;
  fields: Fields;
}

/** Between records, also the marks left by joining files: byte-order, record separator and DOS end of file. */
const FILLER: RegExp = /[\s,\p{Cc}]/u;

/** No line of JSON starts so. The fence comes with text that was copied from a chat or a page. */
const COMMENT: RegExp = /^\s*(?:\/\/|#|```)/;

export function startsAsJson(saved: string): boolean {
  return /^\s*(?:$|\{|\[\s*(?:[{\]]|$))/.test(withoutComments(saved));
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function jsonRecords(saved: string): JsonRecord[] {
  const text = withoutComments(saved);
  const records: JsonRecord[] = [];
  let line = 1;
  let inArray = false;
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === "{") {
      const source = text.slice(at, objectEnd(text, at));
      const place = inArray ? `line ${line}, entry ${records.length + 1}` : `line ${line}`;
      try {
        records.push({ place, fields: JSON.parse(source) });
      } catch (error) {
        throw new InputError(`${place}: not valid JSON: ${messageOf(error).replace(/\p{Cc}/gu, " ")}`);
      }
      line += source.split("\n").length - 1;
      at += source.length - 1;
    } else if (character === "\n") line++;
    else if (character === (inArray ? "]" : "[")) inArray = !inArray;
    else if (!FILLER.test(character))
      throw new InputError(
        `line ${line}: expected a JSON object, not ${quoted(text.slice(at).split("\n", 1)[0])}`,
      );
  }
  if (inArray)
    throw new InputError(`line ${line}: the array is not closed, so the file may have been cut short`);
  return records;
}

function withoutComments(saved: string): string {
  return saved
    .split(LINE_BREAK)
    .map((line) => (COMMENT.test(line) ? "" : line))
    .join("\n");
}

/** Just past the brace that closes the object, or the end of the text. */
function objectEnd(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}
