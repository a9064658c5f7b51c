/** BERT-style models. Each run holds one text, since int8 scales would tie the texts of a batch together. */
import type { ModelPlan } from "../../models/cache.ts";
import { toUnitLength } from "../../operators/maths.ts";
import { graphPath, type TextEncoder } from "./encoders.ts";
import { providerForVaryingShapes } from "./providers.ts";
import { indexTensor, openSession, type SessionSettings } from "./session.ts";
import { loadTokenizer } from "./tokenizer.ts";

export type PairScorer = (query: string, passage: string) => Promise<number>;

/** With the control tokens. */
const MAX_TOKENS: number = 256;
/** A very long query must leave some of the passage to be judged. */
const MIN_PASSAGE_TOKENS: number = 32;
/** Far more than fills MAX_TOKENS. It bounds the tokenizer's time. */
const MAX_CHARACTERS: number = 16_384;

interface Bert {
  encode(text: string): number[];
  run(first: readonly number[], second?: readonly number[]): Promise<Float32Array>;
}

async function loadBert(plan: ModelPlan, settings: SessionSettings): Promise<Bert> {
  const provider = providerForVaryingShapes(settings.provider);
  const session = await openSession(graphPath(plan, "text"), { ...settings, provider });
  const codec = loadTokenizer(plan.folder);
  const [startId, endId] = [codec.controlId("[CLS]"), codec.controlId("[SEP]")];
  return {
    encode: (text: string): number[] => codec.encode(text.slice(0, MAX_CHARACTERS)),
    run: (first: readonly number[], second?: readonly number[]): Promise<Float32Array> => {
      const ids = [startId, ...first, endId, ...(second ? [...second, endId] : [])];
      const offered: Record<string, number[]> = {
        input_ids: ids,
        attention_mask: ids.map(() => 1),
        token_type_ids: ids.map((_, place) => (place < first.length + 2 ? 0 : 1)),
        position_ids: ids.map((_, place) => place),
      };
      const taken = Object.entries(offered).filter(([name]) => session.inputNames.includes(name));
      return session.runForFloats(
        Object.fromEntries(taken.map(([name, values]) => [name, indexTensor(values, [1, ids.length])])),
      );
    },
  };
}

/** Pooled by the mean of its tokens. */
export async function loadSentenceEncoder(plan: ModelPlan, settings: SessionSettings): Promise<TextEncoder> {
  const bert = await loadBert(plan, settings);
  return async (text: string): Promise<Float32Array> => {
    const words = bert.encode(text).slice(0, MAX_TOKENS - 2);
    const states = await bert.run(words);
    return toUnitLength(sumRows(states, states.length / (words.length + 2)));
  };
}

export async function loadCrossEncoder(plan: ModelPlan, settings: SessionSettings): Promise<PairScorer> {
  const bert = await loadBert(plan, settings);
  const room = MAX_TOKENS - 3;
  return async (query: string, passage: string): Promise<number> => {
    const asked = bert.encode(query);
    const told = bert.encode(passage).slice(0, Math.max(room - asked.length, MIN_PASSAGE_TOKENS));
    return (await bert.run(asked.slice(0, room - told.length), told))[0] as number;
  };
}

function sumRows(values: Float32Array, width: number): Float32Array {
  const sums = new Float32Array(width);
  for (let start = 0; start < values.length; start += width) {
    for (let column = 0; column < width; column++) {
      sums[column] = (sums[column] as number) + (values[start + column] as number);
    }
  }
  return sums;
}
