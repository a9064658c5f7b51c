/** The report as text. */
import { fixed } from "../scoring.ts";
import type { Accuracy, Report, Row } from "./report.ts";
import { shortName } from "./taxonomy.ts";

export interface Table {
  title: string;
  rows: string[][];
}

export function rowLabel({ policy, budget, complete }: Row): string {
  return `${policy}${budget ? ` @ ${budget}` : ""}${complete ? "" : " *"}`;
}

export function tablesOf(report: Report): Table[] {
  const table = (title: string, columns: [heading: string, cell: (row: Row) => string][]): Table => ({
    title,
    rows: [
      ["", ...columns.map(([heading]) => heading)],
      ...report.rows.map((row) => [rowLabel(row), ...columns.map(([, cell]) => cell(row))]),
    ],
  });
  const breakdown = (
    title: string,
    groupsOf: (row: Row) => Record<string, Accuracy>,
    headingOf: (key: string) => string = String,
  ): Table[] => {
    const keys = [...new Set(report.rows.flatMap((row) => Object.keys(groupsOf(row))))];
    const columns = keys.map((key): [string, (row: Row) => string] => {
      const questions = Math.max(...report.rows.map((row) => groupsOf(row)[key]?.questions ?? 0));
      return [`${headingOf(key)} (${questions})`, (row): string => accuracyText(groupsOf(row)[key], 0)];
    });
    return keys.length > 0 ? [table(`${title} (questions)`, columns)] : [];
  };
  return [
    table("Accuracy in percent, with 95% intervals", [
      ["all askings", (row): string => accuracyText(row.accuracy, 1)],
      ["last asking", (row): string => accuracyText(row.lastAsking, 1)],
      ["dimension mean", (row): string => fixed(row.macroDimensionPercent, 1)],
      ["regime mean", (row): string => fixed(row.macroRegimePercent, 1)],
      ["log p", (row): string => fixed(row.meanLogProbability, 3)],
      ["minus unlimited", differenceText],
    ]),
    ...breakdown("By dimension", (row) => row.byDimension),
    ...breakdown("By regime", (row) => row.byRegime, shortName),
    ...breakdown("By file", (row) => row.byFile),
    ...breakdown("By dataset", (row) => row.byDataset),
    table("Cost: peak bytes held, and median times", [
      ["RAM MB", (row): string => fixed(row.peakRamBytes / 1e6, 1)],
      ["disk MB", (row): string => fixed(row.peakDiskBytes / 1e6, 1)],
      ["compression", (row): string => fixed(row.compression, 1)],
      ["prefill ms", (row): string => fixed(row.medianPrefillMs, 1)],
      ["policy ms", (row): string => fixed(row.medianPolicyMs, 2)],
      ["answer ms", (row): string => fixed(row.medianAnswerMs, 0)],
    ]),
  ];
}

/** What a reader must know to judge the figures. */
export function caveatsOf({ regimes, filler, rows }: Report): string[] {
  const lines: string[] = [];
  if (filler) {
    const needed = Object.entries(filler.askings).map(([regime, count]) => `${shortName(regime)} ${count}`);
    lines.push(
      needed.length > 0
        ? `Filler: ${filler.totalS} s of other footage in all, looped as needed. Askings after some of it: ${needed.join(", ")}.`
        : "Filler: no asking needed it.",
    );
  }
  if (regimes.longestOnly) lines.push("Each question was asked only in the longest regime that it reaches.");
  if (regimes.notReached.length > 0)
    lines.push(`Regimes with no asking: ${regimes.notReached.map(shortName).join(", ")}.`);
  if (rows.some((row) => !row.complete)) lines.push("* Failed on some streams, so covers fewer questions.");
  return lines;
}

export function notesOf(report: Report): string[] {
  return [
    ...report.files.map(
      ({ name, labelled, questions, skipped }) =>
        `${name}: ${questions} questions. Labels: ${labelled}. Skipped: ${skipped.noAnswer} with no answer, ${skipped.noTime} with no time.`,
    ),
    ...caveatsOf(report),
    `Models: ${report.models.map(({ name, precision, provider }) => `${name} (${precision}, ${provider})`).join(", ")}.`,
    ...report.machines.map(
      ({ cpu, cores, threads, platform }) =>
        `Machine: ${cpu}, ${cores} cores, ${threads} threads, ${platform}.`,
    ),
    ...report.failures.map(
      ({ stream, policy, budget, error }) =>
        `Failed: ${policy}${budget ? ` @ ${budget}` : ""} on ${stream}: ${error}`,
    ),
  ];
}

function accuracyText(accuracy: Accuracy | undefined, decimals: number): string {
  if (!accuracy?.interval) return "-";
  const [low, high] = accuracy.interval;
  return `${fixed(accuracy.percent, decimals)} [${fixed(low, decimals)}, ${fixed(high, decimals)}]`;
}

function differenceText({ versusUnlimited }: Row): string {
  if (!versusUnlimited) return "-";
  const signed = (points: number): string => `${points > 0 ? "+" : ""}${points.toFixed(1)}`;
  return `${signed(versusUnlimited.points)} [${versusUnlimited.interval.map(signed).join(", ")}]`;
}
