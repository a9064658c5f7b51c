import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  changedShare,
  normaliseRgb,
  type RgbImage,
  resizeRgb,
  sharpness,
  toLuma,
} from "../../native/index.ts";
import { detached, SEEDED } from "./support.ts";

const side = fc.integer({ min: 1, max: 24 });
const bytes = (length: number) => fc.uint8Array({ minLength: length, maxLength: length });
const images = (channels: number) =>
  fc
    .tuple(side, side)
    .chain(([width, height]) => bytes(width * height * channels).map((data) => ({ data, width, height })));
const blank = (width: number, height: number, channels = 3) => ({
  data: new Uint8Array(width * height * channels),
  width,
  height,
});
const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
const largestGap = (a: ArrayLike<number>, b: ArrayLike<number>) =>
  a.length === b.length ? Math.max(...Array.from(a, (value, i) => Math.abs(value - b[i]!))) : Infinity;

function catmullRom(offset: number) {
  const x = Math.abs(offset);
  if (x >= 2) return 0;
  return x < 1 ? 1.5 * x ** 3 - 2.5 * x ** 2 + 1 : -0.5 * x ** 3 + 2.5 * x ** 2 - 4 * x + 2;
}

/** Resizes each row in floating point, and transposes, so that doing it twice resizes the image. */
function resizeAndTranspose({ data, width, height }: RgbImage, size: number) {
  const out = new Uint8ClampedArray(size * height * 3);
  const step = width / size;
  for (let x = 0; x < size; x++) {
    const weights = Array.from({ length: width }, (_, i) =>
      catmullRom((i + 0.5 - (x + 0.5) * step) / Math.max(step, 1)),
    );
    for (let y = 0; y < height; y++) {
      for (let c = 0; c < 3; c++) {
        out[(x * height + y) * 3 + c] =
          sum(weights.map((w, i) => w * data[(y * width + i) * 3 + c]!)) / sum(weights);
      }
    }
  }
  return { data: new Uint8Array(out), width: height, height: size };
}

describe("resizeRgb", () => {
  it("is within two levels of floating-point bicubic", () => {
    fc.assert(
      fc.property(images(3), side, side, (image, width, height) => {
        const resized = resizeRgb(image, width, height);
        expect(resized).toMatchObject({ width, height });
        const expected = resizeAndTranspose(resizeAndTranspose(image, width), height);
        expect(largestGap(resized.data, expected.data)).toBeLessThanOrEqual(2);
      }),
      SEEDED,
    );
  });

  // From Pillow 11.3: Image.frombytes("RGB", (7, 5), data).resize(size, Image.BICUBIC).tobytes().hex()
  // Pillow 13 does the vertical pass first for some shapes, which rounds differently.
  it.each([
    [3, 2, "626a8a6d6b59945c9aac6598607277767758"],
    [9, 1, "ab53b19b7c95676c76424d6c6a857a897d5d7d58537c59779284ae"],
    [2, 7, "493b76b73898506c728761846d8c76697d6e987187816e67785f837c737e87618f687765ab6ca057783a"],
  ])("gives Pillow's pixels at %ix%i", (width, height, hex) => {
    const data = Uint8Array.from({ length: 7 * 5 * 3 }, (_, i) => (i * i * 37) % 256);
    expect(Buffer.from(resizeRgb({ data, width: 7, height: 5 }, width, height).data).toString("hex")).toBe(
      hex,
    );
  });

  it("copies an image that is already the right size, from inside a larger buffer", () => {
    const data = Buffer.from([9, 1, 2, 3, 9]).subarray(1, 4);
    const copy = resizeRgb({ data, width: 1, height: 1 }, 1, 1);
    data.fill(0);
    expect([...copy.data]).toEqual([1, 2, 3]);
  });
});

describe("the other pixel operations match plain TypeScript", () => {
  it("normaliseRgb", () => {
    const mean = [0.485, 0.456, 0.406] as const;
    const std = [0.229, 0.224, 0.5] as const;
    fc.assert(
      fc.property(images(3), (image) => {
        const planes = mean.flatMap((m, c) =>
          [...image.data].filter((_, i) => i % 3 === c).map((x) => (x / 255 - m) / std[c]!),
        );
        expect(largestGap(normaliseRgb(image, mean, std), planes)).toBeLessThan(1e-6);
      }),
      SEEDED,
    );
  });

  it("toLuma", () => {
    fc.assert(
      fc.property(images(3), ({ data, width, height }) => {
        const expected = Array.from(
          { length: width * height },
          (_, i) => 0.299 * data[3 * i]! + 0.587 * data[3 * i + 1]! + 0.114 * data[3 * i + 2]!,
        );
        const luma = toLuma({ data, width, height });
        expect(luma).toMatchObject({ width, height });
        expect(largestGap(luma.data, expected)).toBeLessThan(0.51);
      }),
      SEEDED,
    );
  });

  it("changedShare", () => {
    const pairs = images(1).chain((a) => bytes(a.data.length).map((data) => [a, { ...a, data }] as const));
    const thresholds = fc.integer({ min: 0, max: 510 }).map((halves) => halves / 2);
    fc.assert(
      fc.property(pairs, thresholds, ([a, b], threshold) => {
        const changed = a.data.filter((value, i) => Math.abs(value - b.data[i]!) > threshold);
        expect(changedShare(a, b, threshold)).toBe(changed.length / a.data.length);
      }),
      SEEDED,
    );
  });

  it("sharpness", () => {
    fc.assert(
      fc.property(images(1), ({ data, width, height }) => {
        const at = (x: number, y: number) => data[y * width + x]!;
        const values: number[] = [];
        for (let y = 1; y < height - 1; y++) {
          for (let x = 1; x < width - 1; x++) {
            values.push(at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) - 4 * at(x, y));
          }
        }
        const mean = sum(values) / values.length;
        const variance = sum(values.map((value) => (value - mean) ** 2 / values.length));
        expect(sharpness({ data, width, height })).toBeCloseTo(variance, 5);
      }),
      SEEDED,
    );
  });
});

describe("bad input", () => {
  const ones = [1, 1, 1] as const;

  it.each([0, -1, 1.5, 8193, 2 ** 32 + 2, NaN, Infinity])("refuses a side of %d", (size) => {
    const range = `expected a whole number from 1 to 8192, got ${size}`;
    expect(() => resizeRgb(blank(2, 2), size, 2)).toThrow(`width: ${range}`);
    expect(() => resizeRgb(blank(2, 2), 2, size)).toThrow(`height: ${range}`);
    expect(() => toLuma({ ...blank(2, 2), width: size })).toThrow(`image.width: ${range}`);
  });

  it.each<[string, () => unknown]>([
    ["expected 18 values for 2x3 RGB, got 12", () => resizeRgb({ ...blank(2, 2), height: 3 }, 1, 1)],
    ["expected 4 values for 2x2 luma, got 12", () => sharpness(blank(2, 2))],
    [
      "image.data: its buffer is detached",
      () => toLuma({ ...blank(2, 2), data: detached(new Uint8Array(12)) }),
    ],
    [
      "image.data: expected a Uint8Array",
      () => toLuma({ ...blank(2, 2), data: new Float32Array(12) as any }),
    ],
    ["image.width: expected a number", () => toLuma({ ...blank(2, 2), width: "2" as any })],
    ["of one size, got 2x3 and 3x2", () => changedShare(blank(2, 3, 1), blank(3, 2, 1), 0)],
    ["thresholdLevels: expected a number from 0", () => changedShare(blank(1, 1, 1), blank(1, 1, 1), NaN)],
    ["mean[1]: expected a number", () => normaliseRgb(blank(1, 1), [0, NaN, 0], ones)],
    ["std: expected positive numbers", () => normaliseRgb(blank(1, 1), ones, [1, 0, 1])],
    ["expected three numbers each", () => normaliseRgb(blank(1, 1), [0, 0, 0, 1] as any, ones)],
  ])("says: %s", (message, call) => {
    expect(call).toThrow(message);
  });
});
