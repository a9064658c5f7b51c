import { describe, expect, test, vi } from "vitest";
import { passagesOf } from "../../../operators/consolidate/bind.ts";
import { evidenceOf, summaryOf } from "../../../pipeline/present.ts";
import type { StoreWriter } from "../../../pipeline/store/writer.ts";
import {
  askDiary,
  diaryStore,
  drain,
  type Entry,
  linesOf,
  march,
  saveLines,
  wordModels,
} from "../../support/diary.ts";
import { flatImage, tempStore } from "../../support/fakes.ts";

const START_MS = march("2 10:00");
const NEVER = Number.POSITIVE_INFINITY;

/** Each event is a start, an end and its keyframes' times, in seconds. */
async function watch(store: StoreWriter, events: number[][], file: string | null = "a.mp4") {
  const recording = await store.beginRecording({ camera: "cam0", startMs: START_MS, file });
  for (const [startS, endS, ...keyframesS] of events) {
    for (const timeS of keyframesS) {
      const keyframe = { timeUs: timeS * 1e6, image: flatImage(9), novelty: 1 };
      await store.updateEvent(recording, { startUs: startS! * 1e6, endUs: timeS * 1e6, keyframe });
    }
    await store.updateEvent(recording, { startUs: startS! * 1e6, endUs: endS! * 1e6, sealed: true });
  }
  await store.endRecording(recording);
}

describe("speech", () => {
  const WORDS = ["", "Pass me the hammer.", "It is in the shed.", "Good night."];
  async function hear(store: StoreWriter, utterances: [startS: number, words: number][]) {
    const recording = await store.beginRecording({
      camera: "cam0",
      startMs: START_MS,
      file: "a.mp4",
      origin: "sound",
    });
    for (const [startS, words] of utterances)
      await store.saveUtterance(recording, {
        startUs: startS * 1e6,
        endUs: (startS + 2) * 1e6,
        samples: Int16Array.of(words),
      });
  }
  const models = wordModels({ transcribe: async ([words]) => WORDS[words!]! });

  test("is bound to the event that was in view, or gets its own once a still scene is old", async () => {
    const store = await tempStore();
    await watch(store, [
      [0, 10, 1],
      [10, 600, 11],
    ]);
    await hear(store, [
      [2, 1],
      [5, 0],
      [12, 2],
      [300, 3],
      [400, 0],
    ]);
    await drain(store, { models });
    expect(store.timeline({ limit: 9 }).map(evidenceOf)).toMatchObject([
      {
        text: "I see a kettle. Pass me the hammer.",
        speech: [{ start: new Date(START_MS + 2000).toISOString() }],
        objects: expect.arrayContaining(["hammer", "kettle"]),
      },
      { text: "I see a kettle. It is in the shed.", keyframes: ["k1-11000000"] },
      { text: "Good night.", keyframes: [], source: { startS: 300, endS: 302 } },
    ]);
    expect(store.event("e1-0", START_MS + 3000)?.text).toBe("I see a kettle.");
    expect(() => store.utteranceSamples("u2-2000000")).toThrow("not in the store");
  });

  test("that cannot be transcribed keeps its sound, and stops no other", async () => {
    const store = await tempStore();
    await hear(store, [
      [2, 1],
      [50, 2],
    ]);
    const transcribe = vi.fn(models.transcribe).mockRejectedValueOnce(new Error("no words"));
    const results = await drain(store, { models: wordModels({ transcribe }) });
    expect(results.filter(({ error }) => error)).toMatchObject([{ job: { id: "u1-50000000" } }]);
    expect(store.timeline({ limit: 9 })).toMatchObject([{ text: WORDS[1] }]);
    expect([...store.utteranceSamples("u1-50000000")]).toEqual([2]);
  });
});

test("one event that cannot be bound stops no other, and keeps its text", async () => {
  const store = await tempStore();
  await saveLines(
    store,
    linesOf([
      ["2 09:00", "I wash the van."],
      ["2 10:00", "I drop the poison."],
      ["2 11:00", "I eat soup."],
    ]),
  );
  const { embedTexts } = wordModels();
  const models = wordModels({
    embedTexts: (texts, lane) =>
      texts[0]!.includes("poison") ? Promise.reject(new Error("no")) : embedTexts(texts, lane),
  });
  expect((await drain(store, { models })).filter(({ error }) => error)).toHaveLength(1);
  expect(store.timeline({ limit: 9 }).map(({ text, passages }) => [text !== "", passages.length])).toEqual([
    [true, 1],
    [true, 0],
    [true, 1],
  ]);
});

test("the index finds a word across many blocks, and the same captions are not stored twice", async () => {
  const entries = Array.from(
    { length: 200 },
    (_, place): Entry => [`2 ${8 + Math.floor(place / 60)}:${place % 60}`, `I hold part${place} of a kite.`],
  );
  const store = await diaryStore(entries);
  const index = store.textIndex(NEVER, "told");
  expect([...index.countsOf("kite")]).toEqual(entries.map(() => 1));
  expect(store.event(index.eventId(index.countsOf("part131").indexOf(1)))?.text).toBe(entries[131]![1]);
  expect(await saveLines(store, linesOf(entries))).toEqual([[]]);
});

test("passages cover the lines in order, and stay short", () => {
  const lines = linesOf(
    Array.from({ length: 9 }, (_, place): Entry => [`2 10:0${place}`, "word ".repeat(20)]),
  );
  expect(passagesOf(lines).map(({ length }) => length)).toEqual([3, 3, 3]);
  expect(passagesOf(lines).flat()).toEqual(lines);
});

test("contexts are stored at each scale, keep promises word for word, and give way to newer events", async () => {
  const store = await diaryStore([
    ["2 10:00:10", "I hold a drill in the garage."],
    ["2 10:01:00", "Ana: I'll return the drill on Friday."],
    ["2 10:04:00", "I hand the drill to Ana."],
    ["2 10:12:00", "I sweep the garage."],
  ]);
  const contextAt = (widthS: number) =>
    store.context(widthS, Math.floor(START_MS / widthS / 1000) * widthS * 1000, NEVER);
  expect([180, 600].map((widthS) => contextAt(widthS)?.eventCount)).toEqual([2, 3]);
  expect(contextAt(3600)).toMatchObject({
    people: ["Ana"],
    place: "garage",
    keyLines: [{ text: "I'll return the drill on Friday." }],
  });
  expect(contextAt(3600)?.objects[0]).toBe("drill");

  const summary = () => summaryOf(store, { when: "this morning" }, march("2 15:00"));
  expect(summary()).toMatchObject({
    events: 4,
    more: false,
    parts: [{ events: 2 }, { events: 1 }, { events: 1 }],
  });
  expect(summary().text.split("\n")[0]).toBe("10:00 I hold a drill in the garage.");
  await store.saveNote("The drill needs a new battery.", march("2 10:02"));
  await drain(store);
  expect(summary().parts[0]?.text).toContain("new battery");
  expect(summaryOf(store, { when: "yesterday" }, march("2 15:00"))).toMatchObject({
    events: 0,
    text: "",
    parts: [],
  });
  expect(() => summaryOf(store, { when: "soonish" }, 0)).toThrow("when: expected a time");
});

describe("the text memory", () => {
  const numbered = () => {
    let count = 0;
    return vi.fn(async () => ({ text: ` kettle ${++count}.`, certainty: 1, outOfTime: false }));
  };
  const EVENTS = [
    [0, 7, 1, 6],
    [7, 20, 8, 16],
    [20, 33, 21, 31],
  ];

  test.each([
    [5, [30, 20, 15, 5, 0]],
    [15, [30, 15, 0]],
    [30, [30, 0]],
  ])("cuts clips of %d s, whatever the events", async (clipS, startsS) => {
    const store = await tempStore(clipS);
    await watch(store, EVENTS);
    await drain(store);
    expect([...store.log({}, NEVER)].map(({ startMs }) => (startMs - START_MS) / 1000)).toEqual(startsS);
    expect([...store.log({}, START_MS + 30_500)]).toHaveLength(startsS.length - 1);
  });

  test.each([
    [{ templates: true, previous: false }, /Where am I/, /noted/],
    [{ templates: false, previous: true }, /noted: I see kettle 4\./, /Where am I/],
  ])("is written with %j", async (log, has, lacks) => {
    const store = await tempStore(30);
    await watch(store, EVENTS);
    const generate = numbered();
    await drain(store, { models: wordModels({ generate }), log });
    const prompt = JSON.stringify(generate.mock.calls.at(-1));
    expect(prompt).toMatch(has);
    expect(prompt).not.toMatch(lacks);
  });

  test("shows the reasoner the whole log in order, and no picture or speech", async () => {
    const store = await tempStore(15);
    await watch(store, EVENTS);
    await drain(store, { models: wordModels({ generate: numbered() }) });
    const generate = numbered();
    const ask = (question: string) =>
      askDiary(store, question, { memory: "text" }, { models: wordModels({ generate }) });
    expect(await ask("Where is the kettle?")).toMatchObject({ found: true, answer: "kettle 1." });
    expect((generate.mock.calls as any)[0][0].parts).toEqual([
      expect.stringMatching(/kettle 4\.\n.*kettle 5\.\n.*kettle 6\./),
      expect.any(String),
    ]);
    expect(await ask("Where is the giraffe?")).toMatchObject({ found: false });
  });
});

test("a describer writes the description, and the built-in model does if it fails", async () => {
  const store = await tempStore();
  await watch(store, [
    [0, 5, 1],
    [5, 9, 6],
  ]);
  const write = vi
    .fn()
    .mockResolvedValueOnce({ text: "I fill a jug.", certainty: 1 })
    .mockResolvedValue(undefined);
  await drain(store, { describer: { contextChars: 999, takesPictures: true, write, choose: vi.fn() } });
  expect(store.timeline({ limit: 2 }).map(({ text }) => text)).toEqual(["I see a kettle.", "I fill a jug."]);
  expect(write.mock.calls[0]![0].parts[0]).toMatchObject({ width: 16 });
});
