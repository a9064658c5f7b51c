/** The one file that touches ONNX Runtime. A run blocks its thread, so only model processes load this. */
import ort from "onnxruntime-node";
import { DamagedModelError } from "../../models/errors.ts";
import { encodeModel, portMessage } from "../../models/onnx/proto.ts";
import { messageOf } from "../errors.ts";
import { PROVIDERS, type Provider } from "./providers.ts";

export type Tensor = ort.Tensor;
export type Tensors = Record<string, Tensor>;

export interface SessionSettings {
  provider: Provider;
  threads: number;
}

export interface Session {
  inputNames: readonly string[];
  outputNames: readonly string[];
  run(inputs: Tensors): Promise<Tensors>;
  /** The first output, which must be float32. */
  runForFloats(inputs: Tensors): Promise<Float32Array>;
}

export function floatTensor(data: Float32Array, shape: readonly number[]): Tensor {
  return new ort.Tensor("float32", data, shape);
}

export function indexTensor(values: readonly number[], shape: readonly number[] = [values.length]): Tensor {
  return new ort.Tensor("int64", BigInt64Array.from(values, BigInt), shape);
}

export function int32Tensor(data: Int32Array, shape: readonly number[]): Tensor {
  return new ort.Tensor("int32", data, shape);
}

/** Shares the bytes; it does not copy them. */
export function viewTensor(bytes: Uint8Array, bytesPerValue: 2 | 4, shape: readonly number[]): Tensor {
  const count = bytes.length / bytesPerValue;
  return bytesPerValue === 2
    ? new ort.Tensor("float16", new Uint16Array(bytes.buffer, bytes.byteOffset, count), shape)
    : floatTensor(new Float32Array(bytes.buffer, bytes.byteOffset, count), shape);
}

function optionsFor({ provider, threads }: SessionSettings): ort.InferenceSession.SessionOptions {
  return {
    // Operators that a provider lacks fall to the next one.
    executionProviders: PROVIDERS.slice(PROVIDERS.indexOf(provider)),
    intraOpNumThreads: threads,
    // A pattern is kept for each shape of input, and is allocated beside the first run's memory, doubling it.
    enableMemPattern: false,
    // Faults come back as exceptions, and need not be printed too.
    logSeverityLevel: 4,
    // Each session has its own threads, which must not spin while another session runs.
    extra: { session: { force_spinning_stop: "1" } },
  };
}

export async function openSession(path: string, settings: SessionSettings): Promise<Session> {
  const session = await ort.InferenceSession.create(path, optionsFor(settings)).catch((error: unknown) => {
    throw new DamagedModelError(`${path} does not load on ${settings.provider}: ${messageOf(error)}`);
  });
  const firstOutput = session.outputNames[0] as string;
  return {
    inputNames: session.inputNames,
    outputNames: session.outputNames,
    run: (inputs: Tensors): Promise<Tensors> => session.run(inputs),
    runForFloats: async (inputs: Tensors): Promise<Float32Array> =>
      (await session.run(inputs, [firstOutput]))[firstOutput]?.data as Float32Array,
  };
}

/** Rejects unless the provider can really run a graph here. */
export async function probeProvider(provider: Provider): Promise<void> {
  // The runtime would drop a provider that it was built without, and carry on with the CPU.
  if (!ort.listSupportedBackends().some((backend) => backend.name === provider)) {
    throw new Error("this build of ONNX Runtime does not include it");
  }
  const model = encodeModel({
    nodes: [{ operator: "Relu", inputs: ["in"], outputs: ["out"] }],
    constants: [],
    inputs: [portMessage("in", "float32", [1])],
    outputs: [portMessage("out", "float32", [1])],
  });
  ort.env.logLevel = "fatal";
  try {
    const session = await ort.InferenceSession.create(model, optionsFor({ provider, threads: 1 }));
    await session.run({ in: floatTensor(Float32Array.of(1), [1]) });
    await session.release();
  } catch (error) {
    const missingLibrary = /[\w.+-]+: cannot open shared object file/.exec(messageOf(error));
    throw new Error(missingLibrary?.[0] ?? messageOf(error).trim());
  }
}
