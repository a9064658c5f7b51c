/** A stream of its own for an evaluation: the product's, with a scratch shelf. */
import { from, lastValueFrom } from "rxjs";
import type { LanguageModel } from "../../operators/models.ts";
import { weighChoices } from "../../operators/recall/choose.ts";
import { MAX_BUDGET_TOKENS, type StreamSettings } from "../../operators/retain/policy.ts";
import { BASE_POLICY } from "../../operators/retain/presets.ts";
import type { StepTimes } from "../../operators/retain/stream-decoder.ts";
import type { StreamFrame } from "../../operators/retain/stream-frame.ts";
import { StreamMemory, type StreamUsage } from "../../operators/retain/stream-memory.ts";
import { InputError } from "../errors.ts";
import type { Runtime } from "../runtime.ts";
import { openScratchShelf } from "../store/stream-store.ts";

export interface StreamRun extends AsyncDisposable {
  add(frame: StreamFrame): Promise<StepTimes>;
  /** The probability of each choice, over this many rotations of their order. */
  choose(question: string, choices: readonly string[], orders: number): Promise<number[]>;
  usage(): Omit<StreamUsage, "frames">;
}

/** No frame with its text, and no opening prompt, is longer. */
const MAX_FRAME_TOKENS: number = 80;

export async function openStreamRun({ models }: Runtime, settings: StreamSettings): Promise<StreamRun> {
  const opened = await StreamMemory.openOnScratch(settings, models, openScratchShelf);
  const { stream } = opened;
  return {
    ...opened,
    add: stream.add.bind(stream),
    choose: async (question: string, choices: readonly string[], orders: number): Promise<number[]> =>
      weigh((await stream.viewFor(question)).model, question, choices, orders),
    usage: stream.usage.bind(stream),
  };
}

export function chooseBlind(
  { models }: Runtime,
  question: string,
  choices: readonly string[],
  orders: number,
): Promise<number[]> {
  return weigh(models, question, choices, orders);
}

/** Every frame whole, with its text, as the model was trained to read video. */
export function unlimitedSettings(frames: number): StreamSettings {
  const budgetTokens = (frames + 1) * MAX_FRAME_TOKENS;
  if (budgetTokens > MAX_BUDGET_TOKENS) {
    throw new InputError(
      `${frames} keyframes need ${budgetTokens} tokens, and the largest cache holds ${MAX_BUDGET_TOKENS}`,
    );
  }
  return {
    policy: {
      ...BASE_POLICY,
      name: "unlimited",
      recentFrames: 0,
      keepText: "all",
    },
    budgetTokens,
    offloadBytes: 0,
  };
}

function weigh(
  model: LanguageModel,
  question: string,
  choices: readonly string[],
  orders: number,
): Promise<number[]> {
  return lastValueFrom(from(weighChoices(model, [], question, choices, orders)));
}
