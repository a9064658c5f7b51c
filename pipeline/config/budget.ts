import { MAX_BUDGET_TOKENS, type Policy } from "../../operators/retain/policy.ts";
import { InputError } from "../errors.ts";

/** A picture's visual tokens in each built-in vision-language model. */
export const FRAME_TOKENS: number = 64;

/** The sink and the recent frames, which no step can evict. */
export function protectedTokens(
  { sink, recentFrames }: Pick<Policy, "sink" | "recentFrames">,
  promptTokens: number,
  frameTokens: number,
): number {
  return (sink === "prompt" ? promptTokens : sink) + recentFrames * frameTokens;
}

/** `frameTokens` is what one frame keeps: after `prune`, and with its text. */
export function checkBudget(
  policy: Policy,
  budgetTokens: number,
  promptTokens: number,
  frameTokens: number,
): void {
  const budget = `a budget of ${budgetTokens} tokens`;
  if (budgetTokens > MAX_BUDGET_TOKENS)
    throw new InputError(`${budget} is over the limit of ${MAX_BUDGET_TOKENS}; set one with --budget-tokens`);
  const neededTokens = protectedTokens(policy, promptTokens, frameTokens);
  if (budgetTokens < neededTokens) {
    throw new InputError(
      `${budget} is too small: policy ${policy.name} needs at least ${neededTokens} for its sink and recent frames (${policy.recentFrames} of ${frameTokens} tokens)`,
    );
  }
}

/** For before a model is loaded: it refuses only what `checkBudget` would refuse with the exact figures. */
export function checkBudgetEarly(policy: Policy, budgetTokens: number): void {
  checkBudget(
    policy,
    budgetTokens,
    1,
    Math.max(1, Math.floor(FRAME_TOKENS * (policy.prune?.keepShare ?? 1))),
  );
}
