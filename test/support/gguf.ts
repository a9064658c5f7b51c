/** Writes GGUF version 3, the file format of llama.cpp. */
import { closeSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";

const ALIGNMENT_BYTES = 32;
/** conda-forge's llama.cpp is built without AVX, and is slow with halves. */
const FLOAT32_TENSOR = 0;
const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };

export interface GgufValue {
  type: keyof typeof VALUE_TYPES;
  bytes: Buffer;
}

export interface GgufTensor {
  name: string;
  /** Outermost axis first, as in safetensors. */
  shape: number[];
  /** Called when the tensor's turn comes, so that only one is in RAM. */
  read(): Float32Array;
}

const bytesOf = (view: ArrayBufferView) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
const word = (value: number) => bytesOf(Uint32Array.of(value));
const long = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)));
const sized = (text: string) => Buffer.concat([long(Buffer.byteLength(text)), Buffer.from(text)]);
const padding = (bytes: number) => -bytes & (ALIGNMENT_BYTES - 1);

export const gguf = {
  uint32: (value: number): GgufValue => ({ type: "uint32", bytes: word(value) }),
  int32: (value: number): GgufValue => ({ type: "int32", bytes: word(value) }),
  float32: (value: number): GgufValue => ({ type: "float32", bytes: bytesOf(Float32Array.of(value)) }),
  bool: (value: boolean): GgufValue => ({ type: "bool", bytes: Buffer.of(Number(value)) }),
  string: (value: string): GgufValue => ({ type: "string", bytes: sized(value) }),
  array: (items: GgufValue[]): GgufValue => ({
    type: "array",
    bytes: Buffer.concat([
      word(VALUE_TYPES[items[0]!.type]),
      long(items.length),
      ...items.map(({ bytes }) => bytes),
    ]),
  }),
};

/** The file appears at `path` only when it is whole. */
export function writeGguf(path: string, metadata: Record<string, GgufValue>, tensors: GgufTensor[]) {
  const entries = Object.entries(metadata);
  const header = [Buffer.from("GGUF"), word(3), long(tensors.length), long(entries.length)];
  for (const [key, { type, bytes }] of entries) header.push(sized(key), word(VALUE_TYPES[type]), bytes);
  let offset = 0;
  for (const { name, shape } of tensors) {
    header.push(sized(name), word(shape.length), ...shape.toReversed().map(long));
    header.push(word(FLOAT32_TENSOR), long(offset));
    const bytes = shape.reduce((product, size) => product * size, Float32Array.BYTES_PER_ELEMENT);
    offset += bytes + padding(bytes);
  }

  const partial = `${path}.${process.pid}.part`;
  const file = openSync(partial, "w");
  const writeAligned = (bytes: Buffer) => {
    writeFileSync(file, bytes);
    writeFileSync(file, Buffer.alloc(padding(bytes.length)));
  };
  try {
    writeAligned(Buffer.concat(header));
    for (const { read } of tensors) writeAligned(bytesOf(read()));
    renameSync(partial, path);
  } finally {
    closeSync(file);
    rmSync(partial, { force: true });
  }
}
