import { type Logger, pino } from "pino";
import type { Config } from "./config/schema.ts";
import { CLEAR_LINE } from "./progress-bar.ts";

/** To stderr: JSON lines with --json, else plain ones. */
export function createLog(level: Config["logLevel"], asJson: boolean): Logger {
  const write = (line: string): void => {
    process.stderr.write(`${process.stderr.isTTY ? CLEAR_LINE : ""}${asJson ? line : plainLine(line)}`);
  };
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, { write });
}

function plainLine(json: string): string {
  const { level, time: _time, msg, ...facts } = JSON.parse(json);
  const details = Object.entries(facts).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return `${level === "info" ? "" : `${level}: `}${msg}${details.join("")}\n`;
}
