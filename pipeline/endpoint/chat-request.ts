/** The body of a chat completion request. */
import type { RgbImage } from "../../native/index.ts";
import type { RemoteRequest } from "../../operators/remote-model.ts";
import { encodeJpeg } from "../store/jpeg.ts";
import { asPlainText } from "./plain-text.ts";

/** Fields that help but that not every server knows. A refusal that holds `name` is taken to be about them. */
export interface Extra {
  name: string;
  fields: object;
}

export function extrasFor(topLogprobs: number): Extra[] {
  return [
    { name: "logprobs", fields: { logprobs: true, top_logprobs: topLogprobs } },
    // Two ways to ask for no thinking, which would use up a short reply's tokens.
    { name: "chat_template", fields: { chat_template_kwargs: { enable_thinking: false } } },
    { name: "reasoning_effort", fields: { reasoning_effort: "none" } },
  ];
}

export function hasPicture({ parts }: RemoteRequest): boolean {
  return parts.some((part) => typeof part !== "string");
}

/** Greedy, so that the same footage gives the same memory. */
export async function chatBody(request: RemoteRequest): Promise<object> {
  const parts = joinTexts(request.parts);
  // Text-only servers may not take a list of parts.
  const content = hasPicture(request)
    ? await Promise.all(parts.map(contentPart))
    : asPlainText(parts.join(""));
  const system = request.instruction ? [{ role: "system", content: asPlainText(request.instruction) }] : [];
  return {
    messages: [...system, { role: "user", content }],
    max_tokens: request.maxTokens,
    temperature: 0,
    stream: false,
  };
}

/** So that a control token cannot be spelled across two parts. */
function joinTexts(parts: RemoteRequest["parts"]): (string | RgbImage)[] {
  const joined: (string | RgbImage)[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (typeof part === "string" && typeof last === "string") joined[joined.length - 1] = last + part;
    else if (part !== "") joined.push(part);
  }
  return joined;
}

async function contentPart(part: string | RgbImage): Promise<object> {
  if (typeof part === "string") return { type: "text", text: asPlainText(part) };
  const jpeg = Buffer.from(await encodeJpeg(part));
  return { type: "image_url", image_url: { url: `data:image/jpeg;base64,${jpeg.toString("base64")}` } };
}
