/** A report as rows of text. */
import { fixed, shareText } from "../scoring.ts";
import type { FigureName, Figures, Metrics } from "./metrics.ts";
import type { Cell, Report } from "./report.ts";

export interface Table {
  title: string;
  rows: string[][];
}

const COLUMNS: readonly (readonly [heading: string, name: FigureName, decimals: number])[] = [
  ["SR", "sr", 1],
  ["SR_mem", "srMem", 1],
  ["MA", "ma", 1],
  ["PL", "pl", 2],
  ["PL_mem", "plMem", 2],
  ["SA", "sa", 1],
];
const HEADINGS: readonly string[] = COLUMNS.map(([heading]) => heading);
const METRICS_TITLE: string =
  "SR and SA in %, MA in points, PL in metres a question, with 95% intervals over sequences";

export function tablesOf({ settings, scenes, cells, controls }: Report): Table[] {
  const mostMoves = Math.max(...settings.moves);
  const widest = cells.filter(({ maxMoves }) => maxMoves === mostMoves);
  const byCell = (headings: readonly string[], row: (cell: Cell) => string[]): string[][] => [
    ["Memory", "Moves", ...headings],
    ...cells.map((cell) => [cell.memory, `${cell.maxMoves}`, ...row(cell)]),
  ];
  const breakdown = (heading: string, groupsOf: (cell: Cell) => (readonly [string, Figures])[]): Table => ({
    title: `MA and SA by ${heading.toLowerCase()}, at ${mostMoves} moves`,
    rows: [
      [heading, ...widest.flatMap(({ memory }) => [`${memory} MA`, "SA"])],
      ...groupsOf(widest[0] as Cell).map(([label], place) => [
        label,
        ...widest
          .map((cell) => groupsOf(cell)[place]?.[1] as Figures)
          .flatMap(({ ma, sa }) => [fixed(ma, 1), fixed(sa, 1)]),
      ]),
    ],
  });
  return [
    {
      title: "Walks",
      rows: [
        ["Scene", "Nodes", "Edges", "Metres", "Questions", "Labels"],
        ...scenes.map(({ name, nodes, edges, lengthM, questions, labelled }) =>
          [name, nodes, edges, lengthM, questions, labelled].map(String),
        ),
      ],
    },
    { title: METRICS_TITLE, rows: byCell(HEADINGS, withIntervals) },
    {
      title: "Right answers whatever frame was cited, and right positions, in %",
      rows: byCell(["Answer", "Answer_mem", "Position", "Position_mem"], ({ answerOnly, placed }) =>
        [answerOnly.episodic, answerOnly.sequential, placed.episodic, placed.sequential].map((value) =>
          fixed(value, 1),
        ),
      ),
    },
    breakdown("Question position", ({ byPosition }) =>
      byPosition.map((group) => [`${group.position}`, group]),
    ),
    ...(scenes.length > 1
      ? [breakdown("Scene", ({ byScene }) => byScene.map((group) => [group.scene, group]))]
      : []),
    {
      title: "Controls",
      rows: [
        ["", "SR", "Answer", 'Absent and "not seen"', "Position"],
        ...controls.map(({ control, sr, answerOnly, notSeen, placed }) => [
          control === "blind" ? control : `${control}, preloaded`,
          ...[sr, answerOnly, notSeen, placed].map(shareText),
        ]),
      ],
    },
  ];
}

export function notesOf({ scenes, shortestPath: { meanM, withoutNode } }: Report): string[] {
  return [
    meanM !== null && `The shortest path to evidence is ${meanM.toFixed(2)} m a question.`,
    withoutNode > 0 && `Questions that cannot score, because no evidence frame is a node: ${withoutNode}.`,
    "Question 1 matched across the modes in every sequence.",
    scenes.some(({ format }) => format === "published") &&
      "Answers to CSV questions were scored by matching the reference's words. That is not the published judge.",
    "A recorded walk is a different test from the published one, so the figures are not comparable.",
  ].filter((note) => note !== false);
}

/** For result files that were graded elsewhere. */
export function resultTablesOf(metrics: Metrics): Table[] {
  const breakdown = <Group extends Figures & { pairs: number }>(
    heading: string,
    groups: readonly Group[],
    labelOf: (group: Group) => string,
  ): Table => ({
    title: `By ${heading.toLowerCase()}`,
    rows: [
      [heading, "Questions", ...HEADINGS],
      ...groups.map((group) => [
        labelOf(group),
        `${group.pairs}`,
        ...COLUMNS.map(([, name, decimals]) => fixed(group[name], decimals)),
      ]),
    ],
  });
  return [
    {
      title: METRICS_TITLE,
      rows: [
        ["Questions", "Sequences", ...HEADINGS],
        [`${metrics.pairs}`, `${metrics.sequences}`, ...withIntervals(metrics)],
      ],
    },
    breakdown("Question position", metrics.byPosition, ({ position }) => `${position}`),
    breakdown("Scene", metrics.byScene, ({ scene }) => scene),
  ];
}

function withIntervals(metrics: Metrics): string[] {
  return COLUMNS.map(([, name, decimals]) => {
    const bounds = metrics.intervals[name]?.map((bound) => fixed(bound, decimals));
    return fixed(metrics[name], decimals) + (bounds ? ` [${bounds.join(", ")}]` : "");
  });
}
