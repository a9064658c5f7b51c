/** Text files of numbers, as people save them. */
import { LINE_BREAK, readTextFile } from "../text-file.ts";

export interface Row {
  line: number;
  cells: string[];
}

const MAX_TABLE_BYTES: number = 64 * 1024 * 1024;
const NUMBER: RegExp = /^[-+]?(\.?\d|nan|inf)/i;

/** Leaves out comments, blank lines, and the titles and headings above the first row that starts with a number. */
export function readRows(path: string): Row[] {
  const rows = readTextFile(path, MAX_TABLE_BYTES, { orWindows1252: true })
    .split(LINE_BREAK)
    .map((text, place) => ({ line: place + 1, cells: cellsOf(text.replace(/(^|\s)#.*/, "")) }))
    .filter(({ cells }) => cells.length > 0);
  const first = rows.findIndex(({ cells }) => NUMBER.test(cells[0] as string));
  return first < 0 ? [] : rows.slice(first);
}

/** What is not a number is NaN. */
export function numbersOf(cells: readonly string[]): number[] {
  return cells.map((cell) => Number(cell.replace("\u2212", "-")));
}

export function readNumbers(path: string): number[] {
  return readRows(path).flatMap(({ cells }) => numbersOf(cells));
}

/** A comma between digits is a decimal mark only where something else parts the cells and no point is used. */
function cellsOf(text: string): string[] {
  const cells = text.match(/[^\s;"[\]]+/g) ?? [];
  const numbers = cells.filter((cell) => !/[a-df-z]/i.test(cell));
  const hasDecimalCommas = cells.length > 1 && numbers.every((cell) => /^[^,.]+(,\d[^,.]*)?$/.test(cell));
  return hasDecimalCommas
    ? cells.map((cell) => cell.replace(/(?<=\d),(?=\d)/, "."))
    : cells.flatMap((cell) => cell.split(",").filter(Boolean));
}
