/** What each step chooses, straight from its formula, with nothing remembered between calls. */
import type { HeadsStep, InterStep, IntraStep, StreamShape } from "../../native/index.ts";
import { decode, dot, lengthOf, ranked, softmax, sum, unit, vectorSum } from "./stream-reference-numbers.ts";

export interface Token {
  /** -1 for the opening prompt. */
  frame: number;
  place: number;
  isVisual: boolean;
  /** For each layer, [kvHeads, headDim] in the cache's precision. */
  keys: Uint8Array[];
  values: Uint8Array[];
  /** The layer-0 key as a direction and a length. */
  unitKey: Float32Array;
  keyLength: number;
}

export interface Pair {
  goes: Token;
  stays: Token;
}

const cosine = (a: Token, b: Token): number => dot(a.unitKey, b.unitKey);

export function keySum(tokens: Token[], width: number): Float32Array {
  return vectorSum(
    tokens.filter((token) => token.isVisual).map((token) => token.unitKey),
    width,
  );
}

function againstCentre(tokens: Token[], frame: Token[]): number[] {
  const width = frame[0]!.unitKey.length;
  const centre = unit(keySum(frame, width));
  return tokens.map((token) => dot(token.unitKey, centre) / Math.sqrt(width));
}

/** In all of these, `frames` holds each mutable frame's visual tokens, oldest first. */
export function choosePairs(frames: Token[][], step: IntraStep, count: number): Pair[] {
  const pairs = frames.flatMap((frame) => {
    const attention = softmax(againstCentre(frame, frame));
    return frame.slice(1).map((later, i) => {
      const [goes, stays] = step.keepOld ? [later, frame[i]!] : [frame[i]!, later];
      const score =
        step.scorer === "cosine" ? cosine(goes, stays) : -Math.fround(attention[frame.indexOf(goes)]!);
      return { goes, stays, score };
    });
  });
  const chosen: Pair[] = [];
  const used = new Set<Token>();
  for (const pair of ranked(pairs).slice(0, 8 * count)) {
    if (chosen.length === count || used.has(pair.goes) || used.has(pair.stays)) continue;
    used.add(pair.goes).add(pair.stays);
    chosen.push(pair);
  }
  return chosen;
}

export function chooseByValueNorm(frames: Token[][], shape: StreamShape, count: number): Token[] {
  const scored = frames
    .flat()
    .map((token) => ({ token, score: -lengthOf(decode(token.values[0]!, shape.bytesPerValue)) }));
  return ranked(scored)
    .slice(0, count)
    .map(({ token }) => token);
}

function leavingOne(candidates: { token: Token; frame: Token[] }[], count: number): Token[] {
  const chosen: Token[] = [];
  for (const { token, frame } of candidates) {
    if (chosen.length === count) break;
    if (chosen.filter((other) => other.frame === token.frame).length < frame.length - 1) chosen.push(token);
  }
  return chosen;
}

export function chooseBySinkAttention(
  frames: Token[][],
  sink: Token[],
  step: IntraStep,
  { kvHeads, headDim }: StreamShape,
  count: number,
): Token[] {
  const queries = sink.slice(-400);
  if (queries.length === 0) return [];
  const pool = (weights: number[]): number =>
    step.sinkPool === "max" ? Math.max(...weights) : sum(weights) / weights.length;
  const scored = frames.flatMap((frame) => {
    const byHead = Array.from({ length: kvHeads }, (_, head) => {
      const part = (token: Token): Float32Array =>
        token.unitKey.subarray(head * headDim, (head + 1) * headDim);
      const logit = (query: Token, key: Token): number =>
        dot(part(query), part(key)) * (query.keyLength / Math.sqrt(headDim)) * key.keyLength;
      const byQuery = queries.map((query) => softmax(frame.map((key) => logit(query, key))));
      return frame.map((_, i) => pool(byQuery.map((weights) => weights[i]!)));
    });
    return frame.map((token, i) => ({
      token,
      frame,
      score: -Math.fround(sum(byHead.map((pooled) => pooled[i]!)) / kvHeads),
    }));
  });
  return leavingOne(ranked(scored), count);
}

/** `following` is the first recent frame's visual tokens, if there is one. */
export function chooseRepeated(
  frames: Token[][],
  following: Token[] | undefined,
  step: InterStep,
  count: number,
): Token[] {
  const scored = frames.flatMap((frame, index) => {
    const next = frames[index + 1] ?? following;
    if (next === undefined) return [];
    const scores =
      step.scorer === "cosine"
        ? frame.map((token) => Math.max(...next.map((other) => cosine(token, other))))
        : againstCentre(frame, next);
    return frame.map((token, i) => ({ token, frame, score: scores[i]! }));
  });
  return leavingOne(ranked(scored).slice(0, 8 * count), count);
}

export function mostRedundant(frame: Token[]): Token {
  const scored = frame.map((token) => ({
    token,
    score: Math.max(...frame.filter((other) => other !== token).map((other) => cosine(token, other))),
  }));
  return ranked(scored)[0]!.token;
}

/** Rounds by largest remainder to add up to `total`, each from 1 to its own limit. */
function roundShares(targets: number[], limits: number[], total: number): number[] {
  const shares = targets.map(Math.floor);
  while (sum(shares) !== total) {
    const change = Math.sign(total - sum(shares));
    const able = shares
      .map((share, head) => ({ head, score: change * (targets[head]! - share) }))
      .filter(({ head }) => (change > 0 ? shares[head]! < limits[head]! : shares[head]! > 1));
    shares[ranked(able)[0]!.head]! += change;
  }
  return shares;
}

/** Ada-KV for one layer. It takes each head's mutable tokens, and gives those that go. */
export function chooseByHead(
  heads: Token[][],
  attention: (head: number, token: Token) => number,
  step: HeadsStep,
  meanTokens: number,
): Token[][] {
  const reach = (step.kernelTokens - 1) / 2;
  const scored = heads.flatMap((tokens, head) => {
    const raw = tokens.map((token) => attention(head, token));
    return tokens.map((token, i) => ({
      token,
      head,
      score: -Math.max(...raw.slice(Math.max(0, i - reach), i + reach + 1)),
    }));
  });
  const worstFirst = ranked(
    scored.toSorted((a, b) => a.token.frame - b.token.frame || a.token.place - b.token.place),
  );
  const total = meanTokens * heads.length;
  const best = worstFirst.slice(Math.max(0, worstFirst.length - total));

  const limits = heads.map((tokens) => Math.min(tokens.length, Math.floor(step.maxHeadRatio * meanTokens)));
  const targets = limits.map((limit, head) => {
    const amongBest = best.filter((entry) => entry.head === head).length;
    return Math.min(limit, Math.max(1, (1 - step.floorShare) * amongBest + step.floorShare * meanTokens));
  });
  return roundShares(targets, limits, Math.min(total, sum(limits))).map((budget, head) =>
    worstFirst
      .filter((entry) => entry.head === head)
      .slice(0, heads[head]!.length - budget)
      .map(({ token }) => token),
  );
}
