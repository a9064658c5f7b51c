import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fingerprintOf, planModel } from "../../../models/cache.ts";
import { Graph, type Value } from "../../../models/onnx/graph.ts";
import { range } from "../../../operators/maths.ts";
import { InputError } from "../../../pipeline/errors.ts";
import { loadDetector } from "../../../pipeline/inference/detector.ts";
import { chosenManifests } from "../../../pipeline/inference/manifests.ts";
import { flatImage, tempFolder } from "../../support/fakes.ts";
import { testConfig } from "../../support/real-models.ts";

const config = { ...testConfig().models, provider: "cpu" as const };
const IMAGE = { px: 64, heightPx: 32, mean: [0, 0, 0], std: [1, 1, 1] };
type Build = (graph: Graph, pixels: Value) => void;

/** Gives the config that names it. */
function ownDetector(format: string, labels: string[], build: Build, overrides: object = {}) {
  const folder = tempFolder();
  const graph = new Graph(join(folder, "own"), "fp32");
  build(graph, graph.floatInput("images", [1, 3, IMAGE.heightPx, IMAGE.px]));
  graph.save();
  const bytes = readFileSync(join(folder, "own.onnx"));
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  const manifest = {
    name: "own",
    role: "detector",
    licence: "MIT",
    ramMb: 1,
    builder: "onnx",
    image: IMAGE,
    detections: { format, labels },
    source: { folder: ".", files: [{ path: "own.onnx", bytes: bytes.length, sha256 }] },
    ...overrides,
  };
  writeFileSync(join(folder, "own.json"), JSON.stringify(manifest));
  return { ...config, detector: join(folder, "own.json") };
}

function load(models: typeof config) {
  const plan = planModel(chosenManifests(models).detector, "int8", models);
  return loadDetector(plan, { provider: "cpu", threads: 1 });
}

/** Each table becomes an output [1, rows, columns]. */
function giving(...tables: number[][][]): Build {
  return (graph) =>
    tables.forEach((rows, place) => {
      const shape = [1, rows.length, rows[0]!.length];
      graph.floatOutput(
        `out${tables.length - place}`,
        graph.floats(Float32Array.from(rows.flat()), shape),
        shape,
      );
    });
}

const turned = (rows: number[][]) => rows[0]!.map((_, column) => rows.map((row) => row[column]!));
const found = (label: string, confidence: number, box: number[]) => ({
  label,
  confidence: expect.closeTo(confidence),
  box: box.map((side) => expect.closeTo(side)),
});

const DETR_LABELS = ["N/A", "Red Crate", "mug"];
const DETR_GRAPH = giving(
  [
    [0.1, 0.1, 0.5, 0.3],
    [0.05, 0.8, 0.05, 0.1],
    [0.05, 0.3, 0.05, 0.6],
    [0.85, 0.05, 0.05, 0.05],
  ].map((row) => row.map(Math.log)),
  [
    [0.9, 0.5, 0.4, 0.2],
    [0.25, 0.5, 0.3, 0.4],
    [0.5, 0.1, 0.1, 0.1],
    [0.5, 0.9, 0.1, 0.1],
  ],
);
const DETR_OBJECTS = [found("red crate", 0.8, [0.1, 0.3, 0.4, 0.7]), found("mug", 0.5, [0.7, 0.4, 1, 0.6])];

describe("a user's own detector", () => {
  test("DETR outputs give confident objects, best first, in lower case and inside the picture", async () => {
    const { detect } = await load(ownDetector("detr", DETR_LABELS, DETR_GRAPH));
    expect(await detect(flatImage(0))).toEqual(DETR_OBJECTS);
  });

  test("an export that asks for a pixel mask gets one", async () => {
    const masked: Build = (graph, pixels) => {
      DETR_GRAPH(graph, pixels);
      graph.output("mask", graph.input("pixel_mask", "int64", [1, 64, 64]), "int64", [1, 64, 64]);
    };
    const { detect } = await load(ownDetector("detr", DETR_LABELS, masked));
    expect(await detect(flatImage(0))).toEqual(DETR_OBJECTS);
  });

  test("YOLO boxes come back out of the letterbox, without duplicates or what lies in the padding", async () => {
    const anchors = [
      [25, 16, 16, 16, 0.7, 0],
      [24, 16, 16, 16, 0.9, 0.1],
      [24, 16, 16, 16, 0, 0.8],
      [24, 16, 16, 12, 0, 0.6],
      [4, 16, 8, 8, 0.95, 0],
      [40, 8, 4, 4, 0.39, 0],
      [40, 8, 0, 4, 0.99, 0],
    ];
    const { detect } = await load(ownDetector("yolo", ["crate", "mug"], giving(turned(anchors))));
    expect(await detect(flatImage(0))).toEqual([
      found("crate", 0.9, [0, 0.25, 0.5, 0.75]),
      found("mug", 0.6, [0, 0.3125, 0.5, 0.6875]),
    ]);
  });

  test("a YOLO model sees the picture in the middle of a grey canvas", async () => {
    const showing: Build = (graph, pixels) => {
      giving(turned([[0, 0, 0, 0, 0]]))(graph, pixels);
      graph.floatOutput("seen", pixels, [1, 3, 32, 64]);
    };
    const { outputs } = await (await load(ownDetector("yolo", ["mug"], showing))).run(flatImage(255));
    const lastRow = Array.from(outputs[1]!.data.subarray(-64), (level) => Math.round(level * 255));
    expect(lastRow).toEqual(range(0, 64).map((x) => (x >= 16 && x < 48 ? 255 : 114)));
  });

  test("only the best 32 of a crowd are kept", async () => {
    const anchors = range(0, 50).map((place) => [place + 0.5, 16, 1, 8, 0.5 + place / 100]);
    const { detect } = await load(ownDetector("yolo", ["mug"], giving(turned(anchors))));
    const objects = await detect({ data: new Uint8Array(6), width: 2, height: 1 });
    expect(objects.map(({ confidence }) => Math.round(confidence * 100))).toEqual(range(68, 100).reverse());
  });

  const anchors = range(0, 8).map(() => [32, 16, 8, 8, 0.5, 0.1]);
  test.each([
    ["detr", ["mug"], DETR_GRAPH, {}, /1 labels.*\[1, 4, 4\] leaves 3 classes/],
    ["detr", ["a", "b"], giving(turned(anchors)), {}, /expected logits.*but it gave \[1, 6, 8\]/],
    ["yolo", ["mug"], giving(turned(anchors)), {}, /1 labels.*\[1, 6, 8\] leaves 2 classes/],
    ["yolo", ["a", "b"], giving(anchors), {}, /\[1, 4 \+ labels, anchors\], but it gave \[1, 8, 6\]/],
    ["yolo", ["mug"], giving(turned([[32, 16, 8, 8, 7]])), {}, /scores from 0 to 1, but it gave 7/],
    ["detr", DETR_LABELS, DETR_GRAPH, { image: { ...IMAGE, px: 96 } }, /failed on float32 \[1, 3, 32, 96\]/],
  ])(
    "a %s model that does not fit its manifest is refused (%#)",
    async (format, labels, build, overrides, cause) => {
      const { detect } = await load(ownDetector(format, labels, build, overrides));
      const error = await detect(flatImage(0)).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(InputError);
      expect(error.message).toMatch("models.detector: own does not fit");
      expect(error.message).toMatch(cause);
    },
  );

  test("its manifest must give a known format and labels, which count in its fingerprint", () => {
    const read = (format: string, labels: string[], overrides = {}) =>
      chosenManifests(ownDetector(format, labels, DETR_GRAPH, overrides)).detector;
    expect(() => read("detr", ["mug"], { detections: undefined })).toThrow("needs its format and labels");
    expect(() => read("ssd", ["mug"])).toThrow(/format/);
    expect(() => read("detr", [])).toThrow(/labels/);
    expect(() => read("detr", ["mug"], { role: "scene", detections: undefined })).toThrow("not square");
    expect(fingerprintOf(read("detr", ["mug"]))).not.toBe(fingerprintOf(read("detr", ["cup"])));
  });
});
