import { createHash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { basename } from "node:path";

const SAMPLES: number = 16;
const SAMPLE_BYTES: number = 16 * 1024;

export function digestOf(facts: unknown): string {
  return createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 16);
}

/** Stays the same when the file is moved or copied. It reads samples, because footage runs to terabytes. */
export function videoDigest(path: string): string {
  const file = openSync(path, "r");
  try {
    const { size } = fstatSync(file);
    const hash = createHash("sha256").update(`${basename(path)}/${size}`);
    const sample = Buffer.alloc(SAMPLE_BYTES);
    for (let place = 0; place < SAMPLES; place++) {
      const atByte = Math.floor((Math.max(0, size - SAMPLE_BYTES) * place) / (SAMPLES - 1));
      hash.update(sample.subarray(0, readSync(file, sample, 0, SAMPLE_BYTES, atByte)));
    }
    return hash.digest("hex").slice(0, 16);
  } finally {
    closeSync(file);
  }
}
