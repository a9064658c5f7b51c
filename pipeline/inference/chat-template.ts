/** SmolVLM2's chat template. */
import { scaledRows } from "../../operators/maths.ts";
import type { Prompt, PromptPicture } from "../../operators/models.ts";
import type { Token } from "./decoder-step.ts";
import type { TextCodec } from "./tokenizer.ts";

export function openingTokens(codec: TextCodec): number[] {
  return [codec.controlId("<|im_start|>"), ...codec.encode("User:")];
}

/** The rest of the user's turn, and the start of the reply. `gap` goes before text that comes first. */
export function turnTokens(codec: TextCodec, { parts, replyStart }: Prompt, gap: string): Token[] {
  const turn = parts.flatMap((part, place): Token[] =>
    typeof part === "string" ? codec.encode(place === 0 ? gap + part : part) : pictureTokens(codec, part),
  );
  const reply = codec.encode(replyStart ? `\nAssistant: ${replyStart}` : "\nAssistant:");
  return [...turn, codec.controlId("<end_of_utterance>"), ...reply];
}

export function pictureTokens(codec: TextCodec, { id, tokens }: PromptPicture): Token[] {
  const rows = scaledRows(tokens.values, tokens.scales).map((embedding, row) => ({
    key: `${id}/${row}`,
    embedding,
  }));
  const border = codec.controlId("<fake_token_around_image>");
  return [border, codec.controlId("<global-img>"), ...rows, border];
}
