/** What a server's replies say, without the model's thinking. */
import { z } from "zod";
import { mean } from "../../operators/maths.ts";

const UNKNOWN_CERTAINTY: number = 0.5;
const THOUGHT_START: RegExp = /<think(ing)?>|\[THINK\]/;
/** A template may open the thought itself, so that only its end shows. The last is gpt-oss's. */
const THOUGHT_END: RegExp = /<\/think(?:ing)?>|\[\/THINK\]|<\|channel\|>final<\|message\|>/;

// JSON has no minus infinity, so servers write null.
const candidateSchema = z.object({
  token: z.string(),
  logprob: z
    .number()
    .nullable()
    .transform((logprob) => Math.min(logprob ?? Number.NEGATIVE_INFINITY, 0)),
});
const tokenSchema = candidateSchema.extend({ top_logprobs: z.array(candidateSchema).catch([]) });

const choiceSchema = z.object({
  message: z.object({
    content: z
      .union([
        z.string(),
        z
          .array(z.object({ type: z.string(), text: z.string().default("") }))
          .transform((parts) => parts.map(({ type, text }) => (type === "text" ? text : "")).join("")),
      ])
      .nullish(),
    reasoning_content: z.unknown().optional(),
    reasoning: z.unknown().optional(),
  }),
  // A good reply is not thrown away for odd logprobs.
  logprobs: z.object({ content: z.array(tokenSchema) }).catch({ content: [] }),
});
const completionSchema = z.object({ choices: z.tuple([choiceSchema], z.unknown()) });
const modelListSchema = z.object({
  data: z.tuple([z.object({ id: z.string().min(1).max(1024) })], z.unknown()),
});

export type ReplyToken = z.output<typeof tokenSchema>;

export interface ChatReply {
  text: string;
  /** Empty if the server gives no logprobs. */
  tokens: ReplyToken[];
}

export function readFirstModel(json: unknown): string {
  const list = modelListSchema.safeParse(json);
  if (!list.success) throw new Error("the server lists no model");
  return list.data.data[0].id;
}

export function readChatReply(json: unknown): ChatReply {
  const completion = completionSchema.safeParse(json);
  if (!completion.success) throw new Error("the reply is not a chat completion");
  const [{ message, logprobs }] = completion.data.choices;
  const content = message.content ?? "";
  const text = afterThought(content).split(THOUGHT_START)[0]?.trim();
  if (text) return { text, tokens: tokensOf(text, logprobs.content) };
  const hasThought = content.trim() || message.reasoning_content || message.reasoning;
  throw new Error(hasThought ? "the model only thought, and gave no answer" : "the reply is empty");
}

export function certaintyOf({ tokens }: ChatReply): number {
  return tokens.length > 0 ? Math.exp(mean(tokens.map(({ logprob }) => logprob))) : UNKNOWN_CERTAINTY;
}

function afterThought(text: string): string {
  return text.split(THOUGHT_END).at(-1) ?? "";
}

/** Logprobs cover the thought even where the server has taken it out of the content. */
function tokensOf(answer: string, tokens: readonly ReplyToken[]): ReplyToken[] {
  const whole = tokens.map(({ token }) => token).join("");
  const found = whole.lastIndexOf(answer);
  // Tokens that split a character do not add up to the answer.
  const thoughtChars = found >= 0 ? found : whole.length - afterThought(whole).length;
  let endChars = 0;
  return tokens.filter(({ token }) => {
    endChars += token.length;
    return endChars > thoughtChars;
  });
}
