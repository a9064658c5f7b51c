/** RFC 4180, with the other separators that spreadsheets use. */
import { InputError } from "../../errors.ts";
import { LINE_BREAK } from "../../text-file.ts";

export interface CsvRow {
  line: number;
  cells: string[];
}

export const SEPARATORS: readonly string[] = [",", ";", "\t", "|"];

/** Cells are trimmed, and rows with nothing in them are left out. */
export function csvRows(lines: readonly string[], separator: string, firstLine: number): CsvRow[] {
  const text = `${lines.join("\n")}\n`;
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|(?! *")([^${separator}\n]*))([${separator}\n])`, "y");
  const rows: CsvRow[] = [];
  let line = firstLine;
  let row: CsvRow = { line, cells: [] };
  while (cell.lastIndex < text.length) {
    const match = cell.exec(text);
    if (!match)
      throw new InputError(`line ${line}: a quoted cell is not closed, or has a quote that is not doubled`);
    const [whole, quoted, plain = "", end] = match;
    row.cells.push((quoted?.replaceAll('""', '"') ?? plain).trim());
    line += whole.split("\n").length - 1;
    if (end !== "\n") continue;
    if (row.cells.some(Boolean)) rows.push(row);
    row = { line, cells: [] };
  }
  return rows;
}

export function csvText(rows: readonly (readonly string[])[]): string {
  const escaped = (cell: string): string =>
    /[",]/.test(cell) || LINE_BREAK.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  return rows.map((row) => `${row.map(escaped).join(",")}\n`).join("");
}
