const BAR_CELLS: number = 24;
const TERMINAL_REFRESH_MS: number = 100;
const LOG_REFRESH_MS: number = 5000;
export const CLEAR_LINE: string = "\r\u001b[2K";

/** On stderr: one line that redraws on a terminal, and a line now and then elsewhere. */
export class ProgressBar {
  private shownAtMs: number = Number.NEGATIVE_INFINITY;
  private label: string = "";

  show(label: string, done: number, total: number, unit: string): void {
    const { isTTY, columns } = process.stderr;
    const refreshMs = isTTY ? TERMINAL_REFRESH_MS : LOG_REFRESH_MS;
    if (label === this.label && performance.now() - this.shownAtMs < refreshMs) return;
    this.label = label;
    this.shownAtMs = performance.now();
    const filled = "#".repeat(Math.round(Math.min(done / total || 0, 1) * BAR_CELLS));
    const line = `[${filled.padEnd(BAR_CELLS, ".")}] ${Math.floor(done)}/${Math.ceil(total)} ${unit}  ${label}`;
    process.stderr.write(isTTY ? `${CLEAR_LINE}${line.slice(0, (columns || 80) - 1)}` : `${line}\n`);
  }

  end(): void {
    if (process.stderr.isTTY && this.label) process.stderr.write(CLEAR_LINE);
  }
}
