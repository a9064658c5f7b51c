import type { StreamFrame } from "../../../../operators/retain/stream-frame.ts";
import { contendersOf } from "../../../../pipeline/eval/egostream/contender.ts";
import type { Footage } from "../../../../pipeline/eval/egostream/playback.ts";
import { reportOf } from "../../../../pipeline/eval/egostream/report.ts";
import { type Bench, type Protocol, sweep } from "../../../../pipeline/eval/egostream/sweep.ts";
import { REGIMES } from "../../../../pipeline/eval/egostream/taxonomy.ts";
import type { Item, Trial } from "../../../../pipeline/eval/egostream/trial.ts";
import { tempFolder } from "../../../support/fakes.ts";

const WALL_MS = 1_770_000_000_000;

/** Clips back to back, with a keyframe every 2 s. */
export function footage(...lengthsS: number[]): Footage {
  let atMs = WALL_MS;
  const clips = lengthsS.map((lengthS) => {
    atMs += lengthS * 1000;
    return { startMs: atMs - lengthS * 1000, endMs: atMs };
  });
  const tokens = { values: new Int8Array(64), scales: new Float32Array(64) };
  function* frames(): Generator<StreamFrame> {
    for (const [place, { startMs, endMs }] of clips.entries()) {
      for (let timeMs = startMs; timeMs < endMs; timeMs += 2000) {
        const keyframeId = `k${place}-${timeMs - startMs}`;
        yield { keyframeId, eventId: `e${place}`, timeMs, novelty: 1, looks: [], tokens };
      }
    }
  }
  return { clips, frames };
}

export function item(entry: number, evidenceEndS: number, validUntilS: number | null = null): Item {
  return {
    file: "home",
    entry,
    id: `q${entry}`,
    dataset: null,
    dimension: "detail",
    question: `Question ${entry}?`,
    choices: ["right", "b", "c", "d"],
    answer: "right",
    timing: {
      evidenceEnd: { clip: 0, offsetS: evidenceEndS },
      validUntil: validUntilS === null ? null : { clip: 0, offsetS: validUntilS },
    },
  };
}

export interface SweepOptions extends Partial<Protocol> {
  policies?: string[];
  budgets?: string[];
  trials?: Trial[];
}

/** A 40 s stream and a fake model. It is right when `isRight` says so. */
export function fakeBench(isRight = (_policy: string, _question: string, _frames: number) => true) {
  const folder = tempFolder();
  const seen = {
    opened: 0,
    closed: 0,
    started: [] as string[],
    asked: [] as any[],
    warnings: [] as string[],
  };
  const faults = new Map<string, Error>();
  const bench: Bench = {
    machine: { cpu: "fake", cores: 2, threads: 2, ramBytes: 1, platform: "linux", node: "20" },
    keyOf: ({ videos }) => videos.join(),
    progress: () => {},
    warn: (message) => void seen.warnings.push(message),
    open: async (trial) => {
      if (faults.has(trial.name)) throw faults.get(trial.name);
      seen.opened++;
      return {
        stream: footage(40),
        filler: footage(7),
        [Symbol.asyncDispose]: async () => {},
        start: async (entry, budgetTokens) => {
          const policy = typeof entry === "string" ? entry : entry.policy.name;
          const fault = faults.get(`${policy} on ${trial.name}`);
          if (fault) throw fault;
          seen.started.push(`${policy} ${budgetTokens}`);
          const timesMs: number[] = [];
          return {
            add: async ({ timeMs }) => ({ prefillMs: 100 + timesMs.push(timeMs), policyMs: 0.25 }),
            choose: async (...request) => {
              const [question, choices] = request;
              seen.asked.push({ policy, request, timesMs: [...timesMs] });
              const pick = isRight(policy, question, timesMs.length) ? "right" : "b";
              return choices.map((choice) => (choice === pick ? 0.7 : 0.1));
            },
            // The peak is not at the end.
            usage: () => ({ tokens: 0, ramBytes: timesMs.length === 3 ? 9e6 : 0, diskBytes: timesMs.length }),
            [Symbol.asyncDispose]: async () => void seen.closed++,
          };
        },
      };
    },
  };
  const run = async ({ policies = ["fifo"], budgets, trials, ...given }: SweepOptions = {}) => {
    const protocol: Protocol = { orders: 1, regimes: REGIMES, longestOnly: false, reach: null, ...given };
    const cells = await sweep(
      trials ?? [{ name: "home", videos: ["a.mp4"], items: [item(0, 4), item(1, 31, 33)] }],
      contendersOf(policies, budgets, { offloadBytes: 1 }),
      protocol,
      bench,
      folder,
    );
    const skipped = { noAnswer: 0, noTime: 0 };
    const file = { name: "home", format: "lookback", labelled: "drawn", questions: 2, skipped } as const;
    return {
      cells,
      report: reportOf(cells, { ...protocol, files: [file], models: [], fillerFiles: ["x/f.mp4"] }),
    };
  };
  return { run, seen, faults, folder };
}
