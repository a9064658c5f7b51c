/** The keys that the two graphs are filed under. They are stored, so a change needs a migration. */
import type { Facets } from "../memory.ts";
import { keywordsOf } from "../recall/keywords.ts";
import type { Claim } from "./extract.ts";

/** These keep a key within LMDB's limit, and a claim to a few rows. */
const MAX_KEY_WORDS: number = 3;
const MAX_TOPIC_WORDS: number = 4;

function labelKey(label: string): string {
  return label === "me" ? label : keywordsOf(label).slice(-MAX_KEY_WORDS).join(" ");
}

/** An event is linked to these nodes of the episodic graph. No word starts with "@". */
export function nodeTermsOf({ objects, people, place }: Facets): string[] {
  const keys = [...objects, ...people, place ?? ""].map(labelKey).filter(Boolean);
  return [...new Set(keys)].map((key) => `@${key}`);
}

/** Every claim that could supersede one of this subject and relation is filed here. */
export function slotOf({ subject, relation }: Pick<Claim, "subject" | "relation">): string {
  return `${labelKey(subject).split(" ").at(-1)}/${relation}`;
}

export function topicsOf(claim: Claim): string[] {
  const wordsOf = (label: string): string[] => keywordsOf(label).slice(-MAX_TOPIC_WORDS);
  // Those who act or speak do so often, and would crowd out the rest; their slots find them.
  const isThing = claim.relation === "is at" || claim.relation === "is";
  return [...new Set([slotOf(claim), ...(isThing ? wordsOf(claim.subject) : []), ...wordsOf(claim.object)])];
}
