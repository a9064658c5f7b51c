import { join } from "node:path";
import { expect, test } from "vitest";
import { measureParity } from "../../scripts/parity/compare.ts";
import { MODEL_TIMEOUT_MS, quietLog, testConfig } from "../support/real-models.ts";

const REFERENCE = join(import.meta.dirname, "reference-outputs/smolvlm2-256m.json");

test.each([
  { precision: "fp32", minCosine: 0.999, maxScoreError: 0.1 },
  { precision: "fp16", minCosine: 0.999, maxScoreError: 0.2 },
  { precision: "int8", minCosine: 0.98, maxScoreError: 1.5 },
] as const)(
  "the $precision graphs match PyTorch at cosine $minCosine",
  async ({ precision, minCosine, maxScoreError }) => {
    const { cosines, greedy, scoreError } = await measureParity(
      REFERENCE,
      { ...testConfig().models, provider: "cpu", precision },
      quietLog,
    );
    for (const [output, cosine] of Object.entries(cosines))
      expect(cosine, output).toBeGreaterThanOrEqual(minCosine);
    expect(scoreError).toBeLessThan(maxScoreError);
    if (precision === "fp32") expect(greedy.ours).toBe(greedy.reference);
  },
  MODEL_TIMEOUT_MS,
);
