/** A cue's text, cleaned so that every saving of it reads the same, and parted from its speaker's name. */
import { stripVTControlCharacters } from "node:util";

export interface Words {
  speaker: string | null;
  text: string;
}

export const MAX_SPEAKER_CHARS: number = 100;

/** Byte-order marks, soft hyphens, zero-width spaces and direction marks. Joiners stay: they spell Persian and emoji. */
const INVISIBLE: RegExp = /[\ufeff\u00ad\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
/** The colon of a time or of an address does not end a label. */
const LABEL: RegExp = /^([^:：]{1,40}?) ?[:：](?!\/\/)(?!(?<=\d.)\d) ?(.*)$/;
const NAME_WORD: RegExp = /^\(?[\p{Lu}\p{Lo}\d#][\p{L}\p{M}\d.'’_-]*\)?$/u;
const NAME_PARTICLE: RegExp = /^(?:al|bin|da|de|del|der|di|du|la|le|van|von)$/;
const MAX_NAME_WORDS: number = 4;
/** Chinese and Japanese have no capitals or spaces to tell a name from a clause. */
const UNSPACED_CLAUSE: RegExp = /[\p{sc=Han}\p{sc=Hiragana}]{7}/u;

export function plainText(text: string): string {
  return stripVTControlCharacters(text)
    .replace(INVISIBLE, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .normalize("NFC");
}

/** For text that is known to begin with its speaker, however the name is written. */
export function splitLabel(text: string): Words {
  const [, speaker, rest] = LABEL.exec(text) ?? [];
  return speaker ? { speaker, text: rest ?? "" } : { speaker: null, text };
}

/** Splits "Dr. Ana Ruiz: hello", but not "Here is the plan: we wait". */
export function splitName(text: string): Words {
  const words = splitLabel(text);
  return words.speaker !== null && isName(words.speaker) ? words : { speaker: null, text };
}

function isName(label: string): boolean {
  const words = label.split(" ");
  return (
    /^\p{L}/u.test(label) &&
    !UNSPACED_CLAUSE.test(label) &&
    words.length <= MAX_NAME_WORDS &&
    words.every((word) => NAME_WORD.test(word) || (words.length > 1 && NAME_PARTICLE.test(word)))
  );
}
