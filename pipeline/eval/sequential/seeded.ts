import { digestOf } from "../digest.ts";

const MODULUS: number = 2 ** 31 - 1;
const MULTIPLIER: number = 48_271;

/** Gives whole numbers from 0 up to a bound, the same ones for the same seed (Park and Miller's generator). */
export function seededDraws(seed: unknown): (bound: number) => number {
  let state = (Number.parseInt(digestOf(seed).slice(0, 12), 16) % (MODULUS - 1)) + 1;
  return (bound: number): number => {
    state = (state * MULTIPLIER) % MODULUS;
    return Math.floor((state / MODULUS) * bound);
  };
}
