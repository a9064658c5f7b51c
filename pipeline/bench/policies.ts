/** Times each policy beside the prefill of the same frames, with the cache just full and again much later. */
import { type FreshKv, TOKEN_KINDS } from "../../native/index.ts";
import { median } from "../../operators/maths.ts";
import { hasOffloadStep, type Policy } from "../../operators/retain/policy.ts";
import type { StepTimes } from "../../operators/retain/stream-decoder.ts";
import type { StreamFrame } from "../../operators/retain/stream-frame.ts";
import { StreamMemory, type StreamModels } from "../../operators/retain/stream-memory.ts";
import type { SmolVlm } from "../inference/smolvlm.ts";
import { openScratchShelf } from "../store/stream-store.ts";
import { type PeerTimes, timePeer } from "./policy-peer.ts";
import { ReplayedContext } from "./replayed-context.ts";

export interface BenchSettings {
  budgetTokens: number;
  /** How many times longer the stream is at the second reading. */
  lengths: number;
  /** Frames with a real prefill, at each reading. */
  frames: number;
  threads: number;
  offloadBytes: number;
  /** A Python with PyTorch. */
  peer: string | undefined;
}

export interface Reading extends StepTimes {
  streamFrames: number;
  cacheBytes: number;
  residentBytes: number;
}

export interface PolicyFigures {
  policy: string;
  offloads: boolean;
  full: Reading;
  later: Reading;
  peer: PeerTimes | null;
}

/** Recording needs only a short context. */
const RECORDING_BUDGET_TOKENS: number = 512;

export class PolicyBench {
  /** By what the decoder reads of a frame. */
  private readonly recordings: Map<string, FreshKv[]> = new Map();

  constructor(
    private readonly vlm: SmolVlm,
    private readonly footage: readonly StreamFrame[],
    private readonly settings: BenchSettings,
  ) {}

  async measure(policy: Policy): Promise<PolicyFigures> {
    const { budgetTokens, lengths, frames, threads, peer } = this.settings;
    const recorded = await this.record(policy);
    await using run = await this.open(policy, budgetTokens);
    const { context, stream, addNext } = run;
    const frameTokens = (): number =>
      context.last?.kinds.filter((kind) => kind !== TOKEN_KINDS.passing).length ?? 0;
    const readAfter = async (isLongEnough: () => boolean): Promise<Reading> => {
      context.recorded = recorded;
      while (!isLongEnough()) await addNext();
      context.recorded = undefined;
      const steps: StepTimes[] = [];
      while (steps.length < frames) {
        const { prefillMs, policyMs } = await addNext();
        // Numbering the slots is the cache's work, though the prefill waits for it.
        const beganAtMs = performance.now();
        if (policy.frameContext === "cache") context.cache.layout(frameTokens());
        const layoutMs = performance.now() - beganAtMs;
        steps.push({ prefillMs: prefillMs - layoutMs, policyMs: policyMs + layoutMs });
      }
      return {
        streamFrames: stream.nextFrame,
        prefillMs: median(steps.map((step) => step.prefillMs)),
        policyMs: median(steps.map((step) => step.policyMs)),
        cacheBytes: stream.usage().ramBytes,
        residentBytes: process.memoryUsage.rss(),
      };
    };
    const full = await readAfter(() => stream.nextFrame * frameTokens() > budgetTokens);
    const offloads = hasOffloadStep(policy);
    const job = { ...this.vlm.decoder.shape, policy, frameTokens: frameTokens(), threads };
    const peerTimes = peer && !offloads ? await timePeer(peer, job, context.cache) : null;
    const later = await readAfter(() => stream.nextFrame >= lengths * full.streamFrames - frames);
    return { policy: policy.name, offloads, full, later, peer: peerTimes };
  }

  private async record(policy: Policy): Promise<FreshKv[]> {
    const key = JSON.stringify([policy.prune, policy.keepText === "all"]);
    const recorded = this.recordings.get(key) ?? [];
    this.recordings.set(key, recorded);
    if (recorded.length > 0) return recorded;
    const plain = { ...policy, sink: "prompt" as const, recentFrames: 0, steps: [], retrieve: null };
    await using run = await this.open(plain, RECORDING_BUDGET_TOKENS);
    while (recorded.length < this.footage.length) {
      await run.addNext();
      recorded.push(run.context.last as FreshKv);
    }
    return recorded;
  }

  private async open(policy: Policy, budgetTokens: number): Promise<BenchRun> {
    const context = new ReplayedContext(this.vlm, policy, budgetTokens);
    await context.readPrompt();
    // No question is asked, so no search encoder is needed.
    const models = { openStream: async (): Promise<ReplayedContext> => context } as unknown as StreamModels;
    const { offloadBytes } = this.settings;
    const opened = await StreamMemory.openOnScratch(
      { policy, budgetTokens, offloadBytes },
      models,
      openScratchShelf,
    );
    const { stream } = opened;
    const addNext = (): Promise<StepTimes> =>
      stream.add(this.footage[stream.nextFrame % this.footage.length] as StreamFrame);
    return { ...opened, context, addNext };
  }
}

interface BenchRun extends AsyncDisposable {
  context: ReplayedContext;
  stream: StreamMemory;
  addNext(): Promise<StepTimes>;
}
