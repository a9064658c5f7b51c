import { type Line, MAX_LINE_CHARS } from "../../operators/lines.ts";

/** In time order, with no empty or repeated line. One that is too long becomes several with the same times. */
export function tidyLines(lines: readonly Line[]): Line[] {
  const distinct = new Map(lines.filter((line) => line.text !== "").map((line) => [identityOf(line), line]));
  return [...distinct.values()]
    .sort((a, b) => a.startMs - b.startMs || a.endMs - b.endMs)
    .flatMap(({ kind, startMs, endMs, speaker, text }) =>
      piecesOf(text).map((piece) => ({ kind, startMs, endMs, speaker, text: piece })),
    );
}

export function identityOf({ kind, startMs, endMs, speaker, text }: Line): string {
  return `${startMs}\t${endMs}\t${kind}\t${speaker ?? ""}\t${text}`;
}

function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  let rest = text;
  while (rest.length > MAX_LINE_CHARS) {
    const space = rest.lastIndexOf(" ", MAX_LINE_CHARS);
    const splitsPair = (rest.codePointAt(MAX_LINE_CHARS - 1) ?? 0) > 0xffff;
    const cut = space > 0 ? space : MAX_LINE_CHARS - Number(splitsPair);
    pieces.push(rest.slice(0, cut));
    rest = rest.slice(cut).trimStart();
  }
  return [...pieces, rest];
}
