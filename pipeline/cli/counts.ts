import { InvalidArgumentError } from "commander";

export function countUpTo(max: number): (text: string) => number {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from 1 to ${max}.`);
  };
}
