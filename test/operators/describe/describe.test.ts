import { lastValueFrom, of, toArray } from "rxjs";
import { expect, test, vi } from "vitest";
import { withoutLooseEnd } from "../../../operators/describe/describe-event.ts";
import { workThroughQueue } from "../../../operators/describe/work-through-queue.ts";
import { type LargeModels, ModelsGoneError } from "../../../operators/models.ts";
import type { StoreWriter } from "../../../pipeline/store/writer.ts";
import { fakeModels, flatImage, START_MS, TOKENS, tempStore } from "../../support/fakes.ts";

async function storeWithEvents(count: number) {
  const store = await tempStore();
  const recording = await store.beginRecording({
    camera: "cam0",
    startMs: START_MS,
    file: "secret-name.mp4",
  });
  for (let startUs = 0; startUs < count * 10; startUs += 10) {
    for (const offsetUs of [1, 2, 3]) {
      const keyframe = { timeUs: startUs + offsetUs, image: flatImage(9), novelty: 1 };
      await store.updateEvent(recording, { startUs, endUs: startUs + 10, keyframe, sealed: offsetUs === 3 });
    }
  }
  return store;
}

const SETTINGS = { language: "auto", detects: true, log: { templates: true, previous: false } };

const drain = (store: StoreWriter, models: LargeModels, hurryAboveBacklog = 99) =>
  lastValueFrom(
    of(0).pipe(
      workThroughQueue({ memory: store, writer: store, models, hurryAboveBacklog, ...SETTINGS }),
      toArray(),
    ),
  );

test("indexes first, describes the newest event first, and runs the vision tower once a keyframe", async () => {
  const store = await storeWithEvents(2);
  const see = vi.fn(async () => TOKENS);
  const results = await drain(store, fakeModels({ see }));
  expect(results.map(({ job }) => job.kind).join(" ")).toBe(
    `${"index ".repeat(6)}${"detect ".repeat(6)}describe bind describe bind see see summarise summarise summarise`,
  );
  expect(results.flatMap(({ bound }) => bound?.id ?? [])).toEqual(["e1-10", "e1-0"]);
  expect(see).toHaveBeenCalledTimes(6);
  expect(store.event("e1-0")?.text).toBe("I see a kettle.");
  expect(store.nextJob()).toBeUndefined();
});

test("what is surely detected joins an event's text and objects, and is never taken for told text", async () => {
  const store = await storeWithEvents(1);
  const box = [0, 0, 1, 1];
  const detect = async () => [
    { label: "potted plant", confidence: 0.95, box },
    { label: "potted plant", confidence: 0.9, box },
    { label: "zebra", confidence: 0.5, box },
  ];
  await drain(store, fakeModels({ detect }));
  const event = store.event("e1-0");
  expect(event.text).toBe("I see a kettle. Detected: potted plant.");
  expect(event.passages.map(({ objects }) => objects)).toEqual([["kettle"], ["potted plant"]]);
  expect([...store.textIndex(Number.POSITIVE_INFINITY, "all").countsOf("plant")]).toEqual([1]);
  expect(store.textIndex(Number.POSITIVE_INFINITY, "told").startsMs).toHaveLength(0);
});

test("the map goes oldest first, and gives up tokens, tiles and then the detector to catch up", async () => {
  const store = await tempStore();
  const recording = await store.beginRecording({ camera: "cam0", startMs: START_MS, file: null });
  const viewpoint = { frame: "map", up: "z", pose: { positionM: [0, 0, 1], orientation: [0, 0, 0, 1] } };
  for (const timeUs of [1, 2, 3, 4, 5]) {
    const keyframe = { timeUs, image: flatImage(9), novelty: 1, viewpoint };
    await store.updateEvent(recording, { startUs: 0, endUs: 10, keyframe });
  }
  const saved = vi.spyOn(store, "saveObservation");
  await drain(
    store,
    fakeModels({ detect: async () => [{ label: "cup", confidence: 1, box: [0, 0, 1, 1] }] }),
    1,
  );
  expect(
    saved.mock.calls.map(([{ keyframeId, detections, looks, tokens }]) => [
      keyframeId,
      detections?.length,
      looks.length,
      !!tokens,
    ]),
  ).toEqual([
    ["k1-1", undefined, 2, false],
    ["k1-2", 1, 2, false],
    ["k1-3", 1, 2, false],
    ["k1-4", 1, 8, false],
    ["k1-5", 1, 8, true],
  ]);
  expect(store.nextJob()).toBeUndefined();
});

test("the prompt holds neither the previous description nor the file's name, and shrinks when behind", async () => {
  const generate = vi.fn(fakeModels().generate);
  await drain(await storeWithEvents(3), fakeModels({ generate }), 1);
  expect(JSON.stringify(generate.mock.calls)).not.toMatch(/kettle|secret-name/);
  const pictureCounts = generate.mock.calls.map(
    ([prompt]) => prompt.parts.filter((part) => typeof part !== "string").length,
  );
  expect(pictureCounts).toEqual([1, 1, 2]);
});

test("a job that fails is reported, and the rest go on", async () => {
  const store = await storeWithEvents(2);
  const generate = vi.fn(fakeModels().generate).mockRejectedValueOnce(new Error("no words"));
  const results = await drain(store, fakeModels({ generate }));
  expect(results.filter(({ error }) => error).map(({ job }) => job.id)).toEqual(["e1-10"]);
  expect(store.timeline({ limit: 9 }).map((event) => event.text)).toEqual(["I see a kettle.", ""]);
});

test("the stream reads keyframes once the queue is empty, and a failure does not stop it", async () => {
  const store = await storeWithEvents(1);
  let backlog = 2;
  const advance = vi.fn(async () => {
    if (--backlog === 1) throw new Error("no keys");
  });
  const context = {
    memory: store,
    writer: store,
    models: fakeModels(),
    stream: { backlog: () => backlog, advance },
  };
  const results = await lastValueFrom(
    of(0).pipe(workThroughQueue({ ...context, hurryAboveBacklog: Number.POSITIVE_INFINITY }), toArray()),
  );
  expect(results.slice(-3).map(({ job, error }) => [job.kind, !!error])).toEqual([
    ["summarise", false],
    ["stream", true],
    ["stream", false],
  ]);
  expect(advance.mock.calls).toEqual([[false], [false]]);
});

test("a job stays on the queue when the models are gone", async () => {
  const store = await storeWithEvents(1);
  const models = fakeModels({ embedPicture: () => Promise.reject(new ModelsGoneError("gone")) });
  await expect(drain(store, models)).rejects.toThrow("gone");
  expect(store.backlog("index")).toBe(3);
});

test.each([
  ["I see a cup.", "I see a cup."],
  ["I see a cup, a plate, and a", "I see a cup, a plate."],
  ["I see a cup.\n\nIt is on the", "I see a cup."],
  ["I see a cup,", "I see a cup."],
])("a reply %j is stored as %j", (reply, stored) => {
  expect(withoutLooseEnd(reply)).toBe(stored);
});
