/**
 * Servers look for control tokens in a message's content too. Which ones a model has cannot be asked, so
 * this goes by their shapes.
 */
const CONTROL_TOKEN_OPENING: RegExp = new RegExp(
  [
    // <|im_start|>, <end_of_utterance>, </s>, and llama.cpp's <__media__>
    /<(?=[^\s<>]+>)/,
    // Mistral's [INST], GLM's [gMASK], and Ollama's [img-0]
    /\[(?=(\/?[a-z]?[A-Z_]{3,}|img(-\d+)?)\])/,
  ]
    .map((shape) => shape.source)
    .join("|"),
  "g",
);

/** A space after its opening bracket makes a control token ordinary text. */
export function asPlainText(text: string): string {
  // llama.cpp refuses half a surrogate pair, and a NUL can end a C string.
  return text.replace(/[\p{Surrogate}\0]/gu, "\uFFFD").replace(CONTROL_TOKEN_OPENING, "$& ");
}
