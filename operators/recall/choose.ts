import { indexOfMax, range, softmax } from "../maths.ts";
import type { Prompt, VisionLanguageModel } from "../models.ts";
import type { Reading } from "./verdict.ts";

const LETTERS: string = "ABCDEFGHIJ";
const MAX_ORDERS: number = 4;

/**
 * Reads the choice from the letters' logits. A small model favours some letters whatever they stand for,
 * so the choices are asked in several rotations (after Zheng et al., 2024). Yields its reading after each.
 */
export async function* chooseInSteps(
  model: VisionLanguageModel,
  shown: Prompt["parts"],
  question: string,
  choices: readonly string[],
): AsyncGenerator<Reading> {
  const letters = [...LETTERS.slice(0, choices.length)];
  const orders = Math.min(choices.length, MAX_ORDERS);
  const totals = choices.map(() => 0);
  for (const round of range(0, orders)) {
    const shift = Math.floor((round * choices.length) / orders);
    const order = letters.map((_, place) => (place + shift) % choices.length);
    const listing = order.map((choice, place) => `${letters[place]}. ${choices[choice]}`).join("\n");
    const text = `${question}\n${listing}\nAnswer with the option's letter from the given choices directly.`;
    const scores = await model.score({ parts: [...shown, text] }, letters);
    for (const [place, choice] of order.entries())
      totals[choice] = (totals[choice] as number) + (scores[place]?.[0] as number);
    const choice = indexOfMax(totals);
    const confidence = softmax(totals.map((total) => total / (round + 1)))[choice] as number;
    yield { answer: choices[choice] as string, choice, confidence };
  }
}
