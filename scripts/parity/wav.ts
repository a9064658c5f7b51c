import { readFileSync } from "node:fs";

const RIFF_HEADER_BYTES: number = 12;
const CHUNK_HEADER_BYTES: number = 8;

/** The samples of a WAV file that is known to be 16-bit mono. */
export function readWav(path: string): Int16Array {
  const file = readFileSync(path);
  for (let at = RIFF_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= file.length; ) {
    const start = at + CHUNK_HEADER_BYTES;
    const end = start + file.readUInt32LE(at + 4);
    if (file.toString("latin1", at, at + 4) === "data")
      return new Int16Array(new Uint8Array(file.subarray(start, end)).buffer);
    at = end + (end % 2);
  }
  throw new Error(`${path} is not a WAV file`);
}
