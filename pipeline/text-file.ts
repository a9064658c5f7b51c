import { readFileSync, statSync } from "node:fs";
import { InputError, messageOf } from "./errors.ts";

const FILE_FAULTS: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  EISDIR: "it is a folder",
  EACCES: "no permission to read it",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 or UTF-16 text; save it as UTF-8",
};

/** Reads a file that a person saved: UTF-8 with or without a byte-order mark, or UTF-16 with one. */
export function readTextFile(path: string, maxBytes: number): string {
  try {
    if (statSync(path).size > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes} bytes`);
    const bytes = readFileSync(path);
    const mark = bytes.toString("hex", 0, 2);
    const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw new InputError(
      `${path}: ${FILE_FAULTS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error)}`,
    );
  }
}
