import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";

export interface TextCodec {
  /** Text stays text: it never yields a control token, even if it spells one. */
  encode(text: string): number[];
  decode(ids: readonly number[]): string;
  controlId(name: string): number;
  isControl(id: number): boolean;
}

export function loadTokenizer(folder: string): TextCodec {
  const json: { added_tokens: { id: number; content: string }[] } = JSON.parse(
    readFileSync(join(folder, "tokenizer.json"), "utf8"),
  );
  const controls = new Map(json.added_tokens.map(({ content, id }) => [content, id]));
  const controlIds = new Set(controls.values());
  const tokenizer = new Tokenizer({ ...json, added_tokens: [] }, {});
  return {
    encode: (text: string): number[] => tokenizer.encode(text, { add_special_tokens: false }).ids,
    decode: (ids: readonly number[]): string =>
      ids.length === 0 ? "" : tokenizer.decode([...ids], { clean_up_tokenization_spaces: false }),
    isControl: (id: number): boolean => controlIds.has(id),
    controlId: (name: string): number => {
      const id = controls.get(name);
      if (id === undefined) throw new Error(`the tokenizer in ${folder} has no ${name} token`);
      return id;
    },
  };
}
