import { join } from "node:path";
import { readSmolVlmShape } from "../../models/builders/smolvlm.ts";
import type { ModelPlan } from "../../models/cache.ts";
import { quantiseVector, type RgbImage } from "../../native/index.ts";
import { indexOfMax, logSumExp, mean } from "../../operators/maths.ts";
import type {
  GenerateOptions,
  Generation,
  Lane,
  Prompt,
  PromptPicture,
  VisionLanguageModel,
  VisualTokens,
} from "../../operators/models.ts";
import { DecoderContext, type DecoderParts, type Token } from "./decoder-context.ts";
import { type ImageEncoder, loadImageEncoder } from "./encoders.ts";
import { providerForVaryingShapes } from "./providers.ts";
import { indexTensor, openSession, type SessionSettings } from "./session.ts";
import { loadTokenizer, type TextCodec } from "./tokenizer.ts";

/** The question lane fits three pictures and the longest request in English. A longer prompt loses its oldest tokens to the cache's policy. */
const CONTEXT_TOKENS: Readonly<Record<Lane, number>> = { deliberate: 512, question: 1536 };
/** Only this much of a reply is scored, since each token costs a whole row of logits. */
const MAX_SCORED_TOKENS: number = 24;

/** A greedy model that says this many tokens a second time is in a loop, and has nothing to add. */
const REPEAT_TOKENS: number = 5;

/** Calls in one lane must not overlap: each lane has one KV cache. */
export class SmolVlm implements VisionLanguageModel {
  private readonly contexts: Record<Lane, DecoderContext>;

  private constructor(
    readonly vision: ImageEncoder,
    private readonly decoder: DecoderParts,
    readonly codec: TextCodec,
    private readonly waitForTurn: (lane: Lane) => Promise<void>,
  ) {
    const contextFor = (lane: Lane): DecoderContext =>
      new DecoderContext(decoder, CONTEXT_TOKENS[lane], () => waitForTurn(lane));
    this.contexts = { deliberate: contextFor("deliberate"), question: contextFor("question") };
  }

  static async load(
    plan: ModelPlan,
    settings: SessionSettings,
    waitForTurn: (lane: Lane) => Promise<void>,
  ): Promise<SmolVlm> {
    const provider = providerForVaryingShapes(settings.provider);
    const words = await openSession(join(plan.folder, "tokens.onnx"), { provider: "cpu", threads: 1 });
    const decoder: DecoderParts = {
      session: await openSession(join(plan.folder, "decoder.onnx"), { ...settings, provider }),
      embedWords: (ids: readonly number[]): Promise<Float32Array> =>
        words.runForFloats({ input_ids: indexTensor(ids) }),
      shape: readSmolVlmShape(plan.folder).decoder,
      bytesPerValue: plan.precision === "fp16" ? 2 : 4,
    };
    const codec = loadTokenizer(plan.folder);
    const model = new SmolVlm(await loadImageEncoder(plan, "vision", settings), decoder, codec, waitForTurn);
    const opening = [codec.controlId("<|im_start|>"), ...codec.encode("User:")];
    for (const context of Object.values(model.contexts)) await context.prime(opening);
    return model;
  }

  async see(image: RgbImage, lane: Lane): Promise<VisualTokens> {
    await this.waitForTurn(lane);
    const rows = await this.vision(image);
    const { width } = this.decoder.shape;
    const values = new Int8Array(rows.length);
    const scales = new Float32Array(rows.length / width).map((_, row) => {
      const quantised = quantiseVector(rows.subarray(row * width, (row + 1) * width));
      values.set(quantised.values, row * width);
      return quantised.scale;
    });
    return { values, scales };
  }

  /** The logits of the reply's first token. */
  read(prompt: Prompt, lane: Lane): Promise<Float32Array> {
    return this.contexts[lane].read(this.tokensOf(prompt));
  }

  /** Greedy, so that the same footage always gives the same memory. */
  async generate(prompt: Prompt, options: GenerateOptions): Promise<Generation> {
    const stopAtMs = performance.now() + (options.withinMs ?? Number.POSITIVE_INFINITY);
    const ids: number[] = [];
    const logProbabilities: number[] = [];
    let outOfTime = false;
    for (let logits = await this.read(prompt, options.lane); ; ) {
      const id = indexOfMax(logits);
      logProbabilities.push((logits[id] as number) - logSumExp(logits));
      if (this.codec.isControl(id)) break;
      ids.push(id);
      if (endsInRepeat(ids)) break;
      const sentences = this.codec.decode(ids).match(/(?<!\d)[.!?](?=\s|$)/g)?.length ?? 0;
      if (ids.length >= options.maxTokens || sentences >= options.maxSentences) break;
      outOfTime = performance.now() >= stopAtMs;
      if (outOfTime) break;
      logits = await this.contexts[options.lane].extend([id]);
    }
    return { text: this.codec.decode(ids), certainty: Math.exp(mean(logProbabilities)), outOfTime };
  }

  async score(prompt: Prompt, replies: readonly string[]): Promise<number[][]> {
    const first = await this.read(prompt, "question");
    const replyIds = replies.map((reply) => this.codec.encode(` ${reply}`).slice(0, MAX_SCORED_TOKENS));
    const later = await this.contexts.question.branch(replyIds.map((ids) => ids.slice(0, -1)));
    return replyIds.map((ids) =>
      ids.map((id, place) => {
        const logits = place === 0 ? first : (later.shift() as Float32Array);
        return (logits[id] as number) - logSumExp(logits);
      }),
    );
  }

  /** The model's chat template, after the opening that the sink holds. */
  private tokensOf({ parts, replyStart }: Prompt): Token[] {
    const { codec } = this;
    const turn = parts.flatMap((part, place): Token[] =>
      typeof part === "string" ? codec.encode(place === 0 ? ` ${part}` : part) : this.pictureTokens(part),
    );
    const reply = codec.encode(replyStart ? `\nAssistant: ${replyStart}` : "\nAssistant:");
    return [...turn, codec.controlId("<end_of_utterance>"), ...reply];
  }

  private pictureTokens({ id, tokens }: PromptPicture): Token[] {
    const { width } = this.decoder.shape;
    const rows = Array.from(tokens.scales, (scale, row) => ({
      key: `${id}/${row}`,
      embedding: new Float32Array(tokens.values.subarray(row * width, (row + 1) * width)).map(
        (value) => value * scale,
      ),
    }));
    const border = this.codec.controlId("<fake_token_around_image>");
    return [border, this.codec.controlId("<global-img>"), ...rows, border];
  }
}

function endsInRepeat(ids: readonly number[]): boolean {
  const tail = ids.slice(-REPEAT_TOKENS);
  const earlier = ids.slice(0, -REPEAT_TOKENS);
  return earlier.some((_, start) => tail.every((id, place) => earlier[start + place] === id));
}
