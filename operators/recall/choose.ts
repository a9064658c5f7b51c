import { range, softmax } from "../maths.ts";
import type { LanguageModel, Prompt } from "../models.ts";
import { type Reading, readingOf } from "./verdict.ts";

const LETTERS: string = "ABCDEFGHIJ";
const MAX_ORDERS: number = 4;

/** Yields its reading after each order of the choices. */
export async function* chooseInSteps(
  model: LanguageModel,
  shown: Prompt["parts"],
  question: string,
  choices: readonly string[],
): AsyncGenerator<Reading> {
  for await (const probabilities of weighChoices(model, shown, question, choices, MAX_ORDERS))
    yield readingOf(choices, probabilities);
}

/** The question as a model is asked to pick a letter for it. */
export function lettered(question: string, choices: readonly string[]): string {
  const listing = choices.map((choice, place) => `${LETTERS[place]}. ${choice}`).join("\n");
  return `${question}\n${listing}\nAnswer with the option's letter from the given choices directly.`;
}

/**
 * Reads each choice's probability from the letters' logits. A small model favours some letters whatever they
 * stand for, so the choices are asked in several rotations (after Zheng et al., 2024). Yields after each.
 */
export async function* weighChoices(
  model: LanguageModel,
  shown: Prompt["parts"],
  question: string,
  choices: readonly string[],
  maxOrders: number,
): AsyncGenerator<number[]> {
  const letters = [...LETTERS.slice(0, choices.length)];
  const orders = Math.min(choices.length, maxOrders);
  const totals = choices.map(() => 0);
  for (const round of range(0, orders)) {
    const shift = Math.floor((round * choices.length) / orders);
    const order = letters.map((_, place) => (place + shift) % choices.length);
    const text = lettered(
      question,
      order.map((choice) => choices[choice] as string),
    );
    const scores = await model.score({ parts: [...shown, text] }, letters);
    for (const [place, choice] of order.entries())
      totals[choice] = (totals[choice] as number) + (scores[place]?.[0] as number);
    yield softmax(totals.map((total) => total / (round + 1)));
  }
}
