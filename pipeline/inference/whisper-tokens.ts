/** The control tokens that a Whisper model's authors list beside its weights. */
import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../errors.ts";
import { readJsonFile } from "../json-file.ts";

export interface WhisperTokens {
  start: number;
  end: number;
  transcribe: number;
  noTimestamps: number;
  noSpeech: number;
  /** By code, such as "en". */
  languages: ReadonlyMap<string, number>;
  /** Symbols that nobody says aloud, such as brackets and musical notes. */
  unspoken: readonly number[];
}

const MAX_FILE_BYTES: number = 64 * 1024;

const tokensSchema: z.ZodType<WhisperTokens> = z
  .object({
    decoder_start_token_id: z.int(),
    eos_token_id: z.int(),
    no_timestamps_token_id: z.int(),
    task_to_id: z.object({ transcribe: z.int() }),
    lang_to_id: z.record(z.string(), z.int()),
    suppress_tokens: z.array(z.int()),
  })
  .transform((config) => ({
    start: config.decoder_start_token_id,
    end: config.eos_token_id,
    transcribe: config.task_to_id.transcribe,
    noTimestamps: config.no_timestamps_token_id,
    // Its name differs between releases, but its place does not.
    noSpeech: config.no_timestamps_token_id - 1,
    languages: new Map(Object.entries(config.lang_to_id).map(([name, id]) => [name.slice(2, -2), id])),
    unspoken: config.suppress_tokens.filter((id) => id < config.eos_token_id),
  }));

export function readWhisperTokens(folder: string): WhisperTokens {
  return readJsonFile(join(folder, "generation_config.json"), tokensSchema, MAX_FILE_BYTES);
}

/** The tokens of the languages that the setting allows. */
export function languageTokens({ languages }: WhisperTokens, language: string): number[] {
  if (language === "auto") return [...languages.values()];
  const id = languages.get(language);
  if (id !== undefined) return [id];
  throw new InputError(
    `speech.language: the speech model does not know ${JSON.stringify(language)}; expected auto, or one of ${[...languages.keys()].join(", ")}`,
  );
}
