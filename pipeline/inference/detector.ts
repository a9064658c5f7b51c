import { readDetrLabels } from "../../models/builders/detr.ts";
import type { ModelPlan } from "../../models/cache.ts";
import { normaliseRgb, type RgbImage } from "../../native/index.ts";
import type { Box, Detection } from "../../operators/locate/viewpoint.ts";
import { selectDetections } from "../../operators/perceive/select-detections.ts";
import { InputError, messageOf } from "../errors.ts";
import { type Canvas, type FloatOutput, FORMATS } from "./detector-formats.ts";
import { graphPath } from "./encoders.ts";
import {
  floatTensor,
  indexTensor,
  openSession,
  type SessionSettings,
  type Tensor,
  type Tensors,
} from "./session.ts";

export interface LoadedDetector {
  detect(image: RgbImage): Promise<Detection[]>;
  /** Also gives the graph's float32 outputs as they are, in its own order. */
  run(image: RgbImage): Promise<{ detections: Detection[]; outputs: FloatOutput[] }>;
}

/** What COCO's label lists call an id that is no class. */
const UNUSED_LABEL: string = "N/A";
/** Exports from transformers also ask which pixels are padding, on a grid of this side. */
const MASK_INPUT: string = "pixel_mask";
const MASK_SIDE: number = 64;

export async function loadDetector(plan: ModelPlan, settings: SessionSettings): Promise<LoadedDetector> {
  const { name, image: input, detections } = plan.manifest;
  if (!input) throw new Error(`${name} takes no pictures`);
  const { px: width, heightPx: height = width, mean, std } = input;
  const { format, labels } = detections ?? { format: "detr", labels: readDetrLabels(plan.folder) };
  const session = await openSession(graphPath(plan, "detector"), settings);
  const pixelInput = session.inputNames.find((entry) => entry !== MASK_INPUT) as string;
  const mask: Tensors = session.inputNames.includes(MASK_INPUT)
    ? { [MASK_INPUT]: indexTensor(new Array(MASK_SIDE ** 2).fill(1), [1, MASK_SIDE, MASK_SIDE]) }
    : {};

  const infer = async ({ image }: Canvas): Promise<FloatOutput[]> => {
    const pixels = floatTensor(normaliseRgb(image, mean, std), [1, 3, height, width]);
    const results = await session.run({ ...mask, [pixelInput]: pixels }).catch((error: unknown) => {
      if (!detections) throw error;
      throw new InputError(`it failed on float32 [1, 3, ${height}, ${width}]: ${messageOf(error)}`);
    });
    return session.outputNames.flatMap((output) => {
      const { dims, data } = results[output] as Tensor;
      return data instanceof Float32Array ? [{ dims, data }] : [];
    });
  };
  const run: LoadedDetector["run"] = async (image) => {
    const canvas = FORMATS[format].fit(image, width, height);
    try {
      const outputs = await infer(canvas);
      const guesses = FORMATS[format]
        .read(outputs, labels, canvas.image)
        .filter(({ label }) => label !== UNUSED_LABEL)
        .map((guess) => ({ ...guess, box: within(canvas.picture, guess.box) }));
      return { detections: selectDetections(guesses), outputs };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(`models.detector: ${name} does not fit its manifest: ${error.message}`);
    }
  };
  return { run, detect: async (image: RgbImage): Promise<Detection[]> => (await run(image)).detections };
}

/** The box in shares of the frame. */
function within([left, top, right, bottom]: Box, box: Box): Box {
  const across = (x: number): number => (x - left) / (right - left);
  const down = (y: number): number => (y - top) / (bottom - top);
  return [across(box[0]), down(box[1]), across(box[2]), down(box[3])];
}
