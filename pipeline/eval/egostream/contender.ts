import { MAX_BUDGET_TOKENS, type StreamSettings } from "../../../operators/retain/policy.ts";
import { DEFAULT_BUDGET_TOKENS, DEFAULT_POLICY, PRESETS } from "../../../operators/retain/presets.ts";
import { checkBudgetEarly } from "../../config/budget.ts";
import { type ResolvedPolicy, resolvePolicy, type WantedStream } from "../../config/policy.ts";
import { InputError } from "../../errors.ts";

const CONTROLS = ["no-video", "unlimited"] as const;
export type Entry = (typeof CONTROLS)[number] | Omit<StreamSettings, "budgetTokens">;

/** A percentage is of each stream's visual tokens. */
export type Budget = { tokens: number } | { percent: number };

/** One row of the report: a control, or a policy at one budget. */
export interface Contender {
  name: string;
  /** The name with the budget. */
  label: string;
  entry: Entry;
  budget: Budget | null;
}

const MAX_CONTENDERS: number = 1000;

/** Each policy at each budget. Without budgets, a policy has its file's, or else the config's, or else the default. */
export function contendersOf(
  names: readonly string[] | undefined,
  budgetTexts: readonly string[] | undefined,
  wanted: WantedStream,
): Contender[] {
  const budgets = budgetTexts?.map(parseBudget);
  const atBudgets = ({ policy, budgetTokens }: ResolvedPolicy, name: string): Contender[] =>
    (budgets ?? [{ tokens: budgetTokens ?? wanted.budgetTokens ?? DEFAULT_BUDGET_TOKENS }]).map((budget) => {
      if ("tokens" in budget) checkBudgetEarly(policy, budget.tokens);
      const entry = { policy, offloadBytes: wanted.offloadBytes };
      return { name, label: `${name} @ ${budgetText(budget)}`, entry, budget };
    });
  // A file goes by its path, since the name in it may be a preset's, or another file's.
  const named = (name: string): Contender[] => {
    if (name === "all") return [...PRESETS.map((preset) => preset.name), ...CONTROLS].flatMap(named);
    const control = CONTROLS.find((known) => known === name);
    return control
      ? [{ name, label: name, entry: control, budget: null }]
      : atBudgets(resolvePolicy(name), name);
  };
  const policy = wanted.policy ?? resolvePolicy(DEFAULT_POLICY).policy;
  const listed = names?.flatMap(named) ?? [...atBudgets({ policy }, policy.name), ...named("no-video")];
  const contenders = [...new Map(listed.map((contender) => [contender.label, contender])).values()];
  if (contenders.length > MAX_CONTENDERS)
    throw new InputError(`${contenders.length} policies and budgets are over the limit of ${MAX_CONTENDERS}`);
  return contenders;
}

function parseBudget(text: string): Budget {
  const percent = Number(/^(\d+(?:\.\d+)?)\s*%$/.exec(text)?.[1]);
  if (percent > 0 && percent <= 100) return { percent };
  const tokens = Number(/^[1-9]\d*$/.exec(text)?.[0]);
  if (tokens <= MAX_BUDGET_TOKENS) return { tokens };
  throw new InputError(
    `--budget-tokens: "${text}" is not a budget; expected 1 to ${MAX_BUDGET_TOKENS} tokens, or a percentage up to 100%. Commas separate budgets`,
  );
}

export function budgetText(budget: Budget): string {
  return "tokens" in budget ? `${budget.tokens}` : `${budget.percent}%`;
}

export function tokensOf(budget: Budget, visualTokens: number): number {
  return "tokens" in budget ? budget.tokens : Math.floor((visualTokens * budget.percent) / 100);
}
