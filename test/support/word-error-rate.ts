const TITLES: Record<string, string> = { mr: "mister", mrs: "missus", dr: "doctor" };

/** Folds case, punctuation and titles, as Whisper's own evaluation does. It leaves numbers and spellings alone. */
function wordsOf(text: string) {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+(?:'\p{L}+)*/gu) ?? [];
  return words.map((word) => (Object.hasOwn(TITLES, word) ? TITLES[word] : word));
}

/** Words changed, added and left out, over the words said, for all the utterances together. */
export function wordErrorRate(utterances: readonly { said: string; heard: string }[]) {
  let errors = 0;
  let total = 0;
  for (const utterance of utterances) {
    const [said, heard] = [wordsOf(utterance.said), wordsOf(utterance.heard)];
    let row = Array.from({ length: heard.length + 1 }, (_, count) => count);
    for (const word of said) {
      const next = [row[0]! + 1];
      for (const [at, other] of heard.entries())
        next.push(Math.min(row[at]! + (word === other ? 0 : 1), row[at + 1]! + 1, next[at]! + 1));
      row = next;
    }
    errors += row.at(-1)!;
    total += said.length;
  }
  return errors / total;
}
