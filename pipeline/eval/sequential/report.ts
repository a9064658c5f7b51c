import type { SpatialKind } from "../../../operators/locate/spatial-memory.ts";
import { mean } from "../../../operators/maths.ts";
import { rounded, type Share, shareOf } from "../scoring.ts";
import { type ControlAnswer, pathsToEvidenceM } from "./controls.ts";
import type { Grade } from "./grade.ts";
import { figuresOfGraph, type GraphFigures } from "./graph.ts";
import { type Metrics, metricsOf, type Pair, type Trial } from "./metrics.ts";
import type { Asking, Mode } from "./protocol.ts";
import type { Run, Settings } from "./run.ts";
import type { Scene } from "./scenes.ts";

/** One memory at one budget. */
export interface Cell extends Metrics {
  memory: SpatialKind;
  maxMoves: number;
  /** In percent, whatever frame was cited. */
  answerOnly: Record<Mode, number | null>;
  /** In percent of the questions with a labelled position. */
  placed: Record<Mode, number | null>;
}

export interface Control {
  /** Blind, or the memory that was preloaded. */
  control: ControlAnswer["control"];
  sr: Share;
  answerOnly: Share;
  /** Of the absent things. */
  notSeen: Share;
  placed: Share;
  answers: ControlAnswer[];
}

export interface Report {
  settings: Settings;
  scenes: (Pick<Scene, "name" | "labelled" | "format"> & GraphFigures & { questions: number })[];
  cells: Cell[];
  controls: Control[];
  /** Over the questions that have evidence frames. One with none among the nodes can never score. */
  shortestPath: { meanM: number | null; withoutNode: number };
}

export function reportOf(run: Run): Report {
  const { settings, scenes, sequences } = run;
  const pathsM = sequences.flatMap(pathsToEvidenceM);
  const reachedM = pathsM.filter((pathM) => pathM !== null);
  return {
    settings,
    scenes: scenes.map(({ name, labelled, format, questions, graph }) => {
      const figures = figuresOfGraph(graph);
      return {
        name,
        labelled,
        format,
        questions: questions.length,
        ...figures,
        lengthM: rounded(figures.lengthM, 1),
      };
    }),
    cells: askingsByCell(run).map(({ memory, maxMoves, askings }) => ({
      memory,
      maxMoves,
      answerOnly: inBothModes(askings, answerOnlyShare),
      placed: inBothModes(askings, placedShare),
      ...metricsOf(askings.map(pairOf), settings.seed),
    })),
    controls: (["blind", ...settings.memories] as const).map((control) => {
      const answers = run.controls.filter((answer) => answer.control === control);
      return {
        control,
        sr: shareOf(answers.map(({ score }) => score === 5)),
        answerOnly: answerOnlyShare(answers),
        notSeen: answerOnlyShare(answers.filter(({ answerable }) => !answerable)),
        placed: placedShare(answers),
        answers,
      };
    }),
    shortestPath: {
      meanM: reachedM.length > 0 ? rounded(mean(reachedM), 2) : null,
      withoutNode: (pathsM.length - reachedM.length) / settings.sequences,
    },
  };
}

export function askingsByCell({
  settings,
  askings,
}: Run): { memory: SpatialKind; maxMoves: number; askings: Asking[] }[] {
  return settings.memories.flatMap((memory) =>
    settings.moves.map((maxMoves) => ({
      memory,
      maxMoves,
      askings: askings.filter((asking) => asking.memory === memory && asking.maxMoves === maxMoves),
    })),
  );
}

function pairOf({ sequence, position, episodic, sequential }: Asking): Pair {
  const trialOf = ({ score, pathM, moves }: Asking[Mode]): Trial => ({
    score,
    pathM,
    steps: moves.length,
    timeS: null,
  });
  return {
    scene: sequence.scene.name,
    sequence: sequence.name,
    position,
    episodic: trialOf(episodic),
    sequential: trialOf(sequential),
  };
}

function answerOnlyShare(grades: readonly Grade[]): Share {
  return shareOf(grades.map(({ answerRight }) => answerRight));
}

function placedShare(grades: readonly Grade[]): Share {
  return shareOf(grades.flatMap(({ position }) => position?.right ?? []));
}

function inBothModes(
  askings: readonly Asking[],
  share: (grades: readonly Grade[]) => Share,
): Record<Mode, number | null> {
  const percentIn = (mode: Mode): number | null => share(askings.map((asking) => asking[mode])).percent;
  return { episodic: percentIn("episodic"), sequential: percentIn("sequential") };
}
