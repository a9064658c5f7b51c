/** The stream as SmolVLM2 reads it: one endless turn, in the wording that it was trained to read video in. */
import { TOKEN_KINDS } from "../../native/index.ts";
import type { VisualTokens } from "../../operators/models.ts";
import { frameLabel } from "../../operators/recall/show.ts";
import type { Policy } from "../../operators/retain/policy.ts";
import { openingTokens, pictureTokens } from "./chat-template.ts";
import type { Token } from "./decoder-step.ts";
import type { TextCodec } from "./tokenizer.ts";

export interface FramePrompt {
  tokens: Token[];
  /** One of TOKEN_KINDS for each. */
  kinds: Uint8Array;
}

export function streamOpening(codec: TextCodec): number[] {
  return [
    ...openingTokens(codec),
    ...codec.encode(" You are provided the following series of frames from a video.\n"),
  ];
}

export function framePrompt(
  codec: TextCodec,
  frame: number,
  picture: VisualTokens,
  keepText: Policy["keepText"],
): FramePrompt {
  // A time that no question will see is not worth reading.
  const label = keepText === "all" ? codec.encode(frameLabel(frame)) : [];
  const tokens = [...label, ...pictureTokens(codec, { id: `${frame}`, tokens: picture })];
  const textKind = keepText === "none" ? TOKEN_KINDS.passing : TOKEN_KINDS.marker;
  const kinds = Uint8Array.from(tokens, (token) =>
    typeof token === "number" ? textKind : TOKEN_KINDS.visual,
  );
  return { tokens, kinds };
}

/** Every frame's text is as long, since each digit is a token. */
export function keptTextTokens(codec: TextCodec, keepText: Policy["keepText"]): number {
  const noPicture = { values: new Int8Array(), scales: new Float32Array() };
  return framePrompt(codec, 0, noPicture, keepText).kinds.filter((kind) => kind === TOKEN_KINDS.marker)
    .length;
}
