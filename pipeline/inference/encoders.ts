/** Models that turn one picture or one text into vectors in a single step. */
import { join } from "node:path";
import { SIGLIP_TEXT_TOKENS } from "../../models/builders/siglip.ts";
import type { ModelPlan } from "../../models/cache.ts";
import { isOnnxFile } from "../../models/manifest.ts";
import { normaliseRgb, type RgbImage, resizeRgb } from "../../native/index.ts";
import { toUnitLength } from "../../operators/maths.ts";
import { floatTensor, indexTensor, openSession, type SessionSettings } from "./session.ts";
import { loadTokenizer } from "./tokenizer.ts";

export type ImageEncoder = (image: RgbImage) => Promise<Float32Array>;
export type TextEncoder = (text: string) => Promise<Float32Array>;

export function graphPath({ manifest, folder }: ModelPlan, builtName: string): string {
  const ready = manifest.builder === "onnx" ? manifest.source.files.find(isOnnxFile) : undefined;
  return join(folder, ready?.path ?? `${builtName}.onnx`);
}

/** Gives the graph's first output as it is. */
export async function loadImageEncoder(
  plan: ModelPlan,
  graph: string,
  settings: SessionSettings,
): Promise<ImageEncoder> {
  if (!plan.manifest.image) throw new Error(`${plan.manifest.name} takes no pictures`);
  const { px, mean, std } = plan.manifest.image;
  const session = await openSession(graphPath(plan, graph), settings);
  return (image: RgbImage): Promise<Float32Array> => {
    const pixels = floatTensor(normaliseRgb(resizeRgb(image, px, px), mean, std), [1, 3, px, px]);
    return session.runForFloats({ [session.inputNames[0] as string]: pixels });
  };
}

export async function loadPhraseEncoder(plan: ModelPlan, settings: SessionSettings): Promise<TextEncoder> {
  const session = await openSession(graphPath(plan, "text"), settings);
  const codec = loadTokenizer(plan.folder);
  const endId = codec.controlId("</s>");
  return async (text: string): Promise<Float32Array> => {
    const words = codec.encode(text).slice(0, SIGLIP_TEXT_TOKENS - 1);
    const ids = Array.from({ length: SIGLIP_TEXT_TOKENS }, (_, place) => words[place] ?? endId);
    return toUnitLength(await session.runForFloats({ input_ids: indexTensor(ids, [1, ids.length]) }));
  };
}
