/** Text as SVG strokes. A device often has no fonts, and sharp then draws every letter as an empty box. */

/** In units with the baseline at 10, small letters from 3 and tall ones from 0. Each has its width and its path. */
// biome-ignore format: a table
const GLYPHS: Readonly<Record<string, readonly [width: number, path: string]>> = {
  " ": [2, ""],
  a: [6, "M6 3v7M6 6.5a3 3.5 0 0 0-6 0a3 3.5 0 0 0 6 0"],
  b: [6, "M0 0v10M6 6.5a3 3.5 0 0 0-6 0a3 3.5 0 0 0 6 0"],
  c: [5.3, "M5.3 4.2a3 3.5 0 1 0 0 4.6"],
  d: [6, "M6 0v10M6 6.5a3 3.5 0 0 0-6 0a3 3.5 0 0 0 6 0"],
  e: [6, "M0 6.4h6a3 3.5 0 1 0-.7 2.4"],
  f: [3.8, "M1.4 10V2q0-2.2 2.6-2M0 3.2h3.8"],
  g: [6, "M6 3v7.4c0 3.2-4.2 3.2-5.4 1.6M6 6.3a3 3.3 0 0 0-6 0a3 3.3 0 0 0 6 0"],
  h: [5.4, "M0 0v10M0 6c0-4 5.4-4 5.4 0v4"],
  i: [0.2, "M.1 3.2V10M.1 .2v.3"],
  j: [1.8, "M1.8 3.2V11q0 2-2 1.8M1.8 .2v.3"],
  k: [5, "M0 0v10M4.6 3 0 7.4M1.8 5.8 5 10"],
  l: [1.2, "M0 0v8.4Q0 10 1.4 10"],
  m: [9, "M0 3v7M0 5.6c0-3.5 4.5-3.5 4.5 0V10M4.5 5.6c0-3.5 4.5-3.5 4.5 0V10"],
  n: [5.4, "M0 3v7M0 6c0-4 5.4-4 5.4 0v4"],
  o: [6.2, "M6.2 6.5a3.1 3.5 0 0 0-6.2 0a3.1 3.5 0 0 0 6.2 0"],
  p: [6, "M0 3v10M6 6.5a3 3.5 0 0 0-6 0a3 3.5 0 0 0 6 0"],
  q: [6, "M6 3v10M6 6.5a3 3.5 0 0 0-6 0a3 3.5 0 0 0 6 0"],
  r: [3.4, "M0 3v7M0 6.4Q.4 2.8 3.6 3"],
  s: [4.8, "M4.6 3.8C3 2.4 .2 3 .2 4.7c0 2.3 4.6 1.2 4.6 3.5C4.8 10.3 1.4 10.5 0 9"],
  t: [3.8, "M1.3 1v7q0 2.3 2.5 2M0 3.2h3.8"],
  u: [5.4, "M5.4 3v7M5.4 7c0 4-5.4 4-5.4 0V3"],
  v: [5.6, "M0 3l2.8 7 2.8-7"],
  w: [8.8, "M0 3l2.1 7 2.3-6.6L6.7 10l2.1-7"],
  x: [5.2, "M0 3l5.2 7M5.2 3 0 10"],
  y: [5.6, "M0 3l2.9 7M5.6 3 2.3 11.6Q1.8 13 .4 13"],
  z: [5, "M.2 3H5L0 10h5"],
  0: [6, "M6 5a3 5 0 0 0-6 0a3 5 0 0 0 6 0"],
  1: [3.2, "M0 2.2 3 0v10"],
  2: [5.8, "M.2 1.8C1.4-1 6-.4 5.6 3 5.4 5 2 7.6 0 10h5.8"],
  3: [5.8, "M.3 1.2C3-1.8 8.6 3 2.4 4.8 8.6 5.4 5 12.8 0 8.9"],
  4: [6.4, "M4.8 10V0L0 7.2h6.4"],
  5: [5.8, "M5.2 0H1L.5 4.4C7.6 1.8 7.2 12.8 0 9.2"],
  6: [6, "M4.8 .2C1.6-.4 0 3 0 6.9a3 3.1 0 0 0 6 0a3 3.1 0 0 0-6 0"],
  7: [5.6, "M0 0h5.6L1.8 10"],
  8: [6, "M3 4.6a2.5 2.3 0 0 0 0-4.6a2.5 2.3 0 0 0 0 4.6a3 2.7 0 0 0 0 5.4a3 2.7 0 0 0 0-5.4"],
  9: [6, "M1.2 9.8C4.4 10.4 6 7 6 3.1a3 3.1 0 0 0-6 0a3 3.1 0 0 0 6 0"],
  ".": [0.4, "M.2 9.7v.3"],
  ",": [0.8, "M.8 9.5 0 11.8"],
  ":": [0.4, "M.2 3.7v.3M.2 9.7v.3"],
  "'": [0.4, "M.2 0v2.6"],
  "-": [4, "M0 6.2h4"],
  _: [5, "M0 11.4h5"],
  "+": [6, "M0 6h6M3 3v6"],
  "/": [4, "M4 0 0 11"],
  "(": [2.2, "M2.2-.4q-4.4 6.2 0 12.4"],
  ")": [2.2, "M0-.4q4.4 6.2 0 12.4"],
};
const SPACING: number = 2.3;
const UNITS_PER_EM: number = 14;

export interface Lettering {
  widthPx: number;
  /** From the left end of the text, at the middle of its height. */
  svgAt(x: number, y: number, colour: string): string;
}

/** Other scripts and signs need the machine's fonts. Their width is a guess that errs on the wide side. */
function inSystemFont(text: string, sizePx: number): Lettering {
  const characters = [...text.replace(/[\p{C}]/gu, " ")];
  const escaped = characters.map((character) => `&#${character.codePointAt(0)};`).join("");
  return {
    widthPx: characters.reduce((ems, character) => ems + (character < "\u1100" ? 0.65 : 1.05), 0) * sizePx,
    svgAt: (x, y, colour) =>
      `<text x="${x}" y="${y + 0.35 * sizePx}" font-family="sans-serif" font-size="${sizePx}" fill="${colour}">${escaped}</text>`,
  };
}

/** Latin letters are drawn small and without their accents. */
export function lettering(text: string, sizePx: number): Lettering {
  const plain = [...text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "")];
  const glyphs = plain.map((character) => GLYPHS[character]).filter((glyph) => glyph !== undefined);
  if (glyphs.length < plain.length) return inSystemFont(text, sizePx);
  const scale = sizePx / UNITS_PER_EM;
  let [paths, left] = ["", 0];
  for (const [width, path] of glyphs) {
    paths += `<path transform="translate(${left.toFixed(1)})" d="${path}"/>`;
    left += width + SPACING;
  }
  return {
    widthPx: Math.max(0, left - SPACING) * scale,
    svgAt: (x, y, colour) =>
      `<g transform="translate(${x} ${y - 5.8 * scale}) scale(${scale})" fill="none" stroke="${colour}" stroke-width="1.25" stroke-linecap="round" stroke-linejoin="round">${paths}</g>`,
  };
}
