/** EgoStream's recall regimes and memory dimensions. */

export const REGIMES = [
  "instant_recall",
  "short_term_recall",
  "short_mid_term_recall",
  "mid_term_recall",
  "mid_long_term_recall",
  "long_term_recall",
  "ultra_long_term",
] as const;
export type Regime = (typeof REGIMES)[number];

export const DIMENSIONS: readonly string[] = [
  "detail",
  "spatial",
  "temporal",
  "event",
  "social",
  "causal",
  "prospective",
];

/** The delays since the last evidence that a regime holds: over the first, and up to the second. */
export const DELAYS_MS: Readonly<Record<Regime, readonly [over: number, upTo: number]>> = {
  instant_recall: [Number.NEGATIVE_INFINITY, 0],
  short_term_recall: [0, 5000],
  short_mid_term_recall: [5000, 30_000],
  mid_term_recall: [30_000, 180_000],
  mid_long_term_recall: [180_000, 1_800_000],
  long_term_recall: [1_800_000, 28_800_000],
  ultra_long_term: [28_800_000, Number.POSITIVE_INFINITY],
};

/** `mid_long_term_recall` is `mid-long`. */
export function shortName(regime: string): string {
  return wordsOf(regime, ["term", "recall"]).join("-");
}

export function regimeNamed(name: string): Regime | undefined {
  return REGIMES.find((regime) => shortName(regime) === shortName(name));
}

/** "Spatial Memory" is `spatial`. A label that names none of the dimensions stays as it is, in lower case. */
export function dimensionNamed(label: string): string {
  const bare = wordsOf(label, ["memory", "recall"]).join(" ");
  const known = DIMENSIONS.find((dimension) => [dimension, `${dimension}s`].includes(bare));
  return known ?? (label.trim().toLowerCase() || "other");
}

function wordsOf(name: string, leftOut: readonly string[]): string[] {
  return name
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter((word) => word !== "" && !leftOut.includes(word));
}
