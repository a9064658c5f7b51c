import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { quantiseVector, searchVectors } from "../../native/index.ts";
import { detached, SEEDED } from "./support.ts";

describe("quantiseVector", () => {
  it("uses the whole range, and is off by at most half a step", () => {
    const vectors = fc.float32Array({ minLength: 1, maxLength: 80, noNaN: true, noDefaultInfinity: true });
    fc.assert(
      fc.property(vectors, (vector) => {
        const peak = Math.max(...vector.map(Math.abs));
        fc.pre(peak > 0);
        const { values, scale } = quantiseVector(vector);
        expect(scale).toBe(Math.fround(peak / 127));
        const errors = Array.from(vector, (value, i) => Math.abs(values[i]! - (value * 127) / peak));
        expect(Math.max(...errors)).toBeLessThan(0.5 + 1e-9);
      }),
      SEEDED,
    );
  });

  it("keeps zeros as zeros", () => {
    expect(quantiseVector(new Float32Array(3))).toEqual({ values: new Int8Array(3), scale: 0 });
  });
});

describe("searchVectors", () => {
  it("ranks as a full, stable sort does", () => {
    const searches = fc.integer({ min: 1, max: 70 }).chain((length) => {
      const vector = fc.record({
        values: fc.int8Array({ minLength: length, maxLength: length }),
        scale: fc.constantFrom(0, 0.25, 1, 3),
      });
      return fc.tuple(vector, fc.array(vector, { maxLength: 30, size: "max" }), fc.nat(35));
    });
    fc.assert(
      fc.property(searches, ([query, stored, limit]) => {
        const expected = stored
          .map(({ values, scale }, row) => ({
            row,
            score: values.reduce((sum, value, i) => sum + value * query.values[i]!, 0) * query.scale * scale,
          }))
          .sort((a, b) => b.score - a.score);
        const rows = Int8Array.from(stored.flatMap(({ values }) => [...values]));
        const scales = Float32Array.from(stored, ({ scale }) => scale);
        expect(searchVectors(query, rows, scales, limit)).toEqual(expected.slice(0, limit));
      }),
      SEEDED,
    );
  });

  it("takes a huge limit, and no rows", () => {
    const query = { values: Int8Array.of(2), scale: 1 };
    expect(searchVectors(query, Int8Array.of(3), Float32Array.of(1), 2 ** 50)).toEqual([
      { row: 0, score: 6 },
    ]);
    expect(searchVectors(query, new Int8Array(), new Float32Array(), 5)).toEqual([]);
  });
});

describe("bad input", () => {
  const query = { values: new Int8Array(2), scale: 1 };
  const row = new Int8Array(2);
  const scale = Float32Array.of(1);

  it.each<[string, () => unknown]>([
    ["vector[1]: expected a finite number", () => quantiseVector(Float32Array.of(1, NaN))],
    ["vector[0]: expected a finite number", () => quantiseVector(Float32Array.of(-Infinity))],
    ["from 1 to 65536, got 0", () => quantiseVector(new Float32Array())],
    ["from 1 to 65536, got 65537", () => quantiseVector(new Float32Array(65_537))],
    ["vector: expected a Float32Array", () => quantiseVector([1, 2] as any)],
    [
      "rows: expected 2 values for 1 rows of 2, got 3",
      () => searchVectors(query, new Int8Array(3), scale, 1),
    ],
    ["rows: its buffer is detached", () => searchVectors(query, detached(new Int8Array(2)), scale, 1)],
    ["rowScales[0]: expected a finite number", () => searchVectors(query, row, Float32Array.of(NaN), 1)],
    ["query.scale: expected a number from 0", () => searchVectors({ ...query, scale: NaN }, row, scale, 1)],
    ["limit: expected a whole number", () => searchVectors(query, row, scale, -1)],
  ])("says: %s", (message, call) => {
    expect(call).toThrow(message);
  });
});
