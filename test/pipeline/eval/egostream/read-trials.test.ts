import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { InputError } from "../../../../pipeline/errors.ts";
import { readTrials } from "../../../../pipeline/eval/egostream/read-trials.ts";
import { tempFolder } from "../../../support/fakes.ts";

function read(contents: unknown[], videos = ["hall.mp4"]) {
  const folder = tempFolder();
  for (const video of videos) {
    mkdirSync(dirname(join(folder, video)), { recursive: true });
    writeFileSync(join(folder, video), "");
  }
  const paths = contents.map((content, place) => {
    const path = join(folder, `file${place}.json`);
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  });
  const { inputs, trials } = readTrials(paths, folder);
  return {
    inputs,
    trials: trials.map((trial) => ({ ...trial, videos: trial.videos.map((path) => relative(folder, path)) })),
  };
}

const annotation = (changes = {}) => ({
  annotation_id: 7,
  dataset: "Ego4D",
  video_id: "hall",
  question: "Where is the key?",
  correct_answer: "Door",
  wrong_answers: ["Bag", "Desk", "Floor"],
  primaryLabel: "spatial",
  absolute_question_times: { instant_recall: 0, short_term_recall: 4.5, mid_term_recall: null },
  ...changes,
});

describe("EgoStream's annotations", () => {
  test("are read with their times, of which null is skipped and 0 is not", () => {
    const { inputs, trials } = read([[annotation()]]);
    expect(inputs).toMatchObject([
      { name: "file0", format: "egostream", labelled: "unstated", questions: 1 },
    ]);
    expect(trials[0]?.items).toEqual([
      {
        file: "file0",
        entry: 0,
        id: "7",
        dataset: "Ego4D",
        dimension: "spatial",
        question: "Where is the key?",
        choices: ["Bag", "Desk", "Floor", "Door"],
        answer: "Door",
        timing: {
          given: { instant_recall: { clip: 0, offsetS: 0 }, short_term_recall: { clip: 0, offsetS: 4.5 } },
        },
      },
    ]);
  });

  test("may use aliases, numbers for answers and text for times", () => {
    const changes = {
      video_id: null,
      clip_uid: "hall",
      correct_answer: undefined,
      answer: 3,
      wrong_answers: [0, 1],
      absolute_question_times: { "Ultra-Long Term Recall": "12.5" },
    };
    expect(read([[annotation(changes)]]).trials[0]?.items[0]).toMatchObject({
      choices: ["0", "1", "3"],
      timing: { given: { ultra_long_term: { offsetS: 12.5 } } },
    });
  });

  test.each([
    ["Spatial Memory", "spatial"],
    ["DETAILS", "detail"],
    ["prospectiveMemory", "prospective"],
    ["event_memory", "event"],
    ["Spatio-Temporal", "spatio-temporal"],
    [null, "other"],
  ])("label %s is %s", (primaryLabel, dimension) => {
    expect(read([[annotation({ primaryLabel })]]).trials[0]?.items[0]?.dimension).toBe(dimension);
  });

  test.each(["hall/hall.mp4", "sub/hall.mp4", "sub/hall/hall.mp4", "Ego4D/clips/hall.mp4"])(
    "find their video at %s",
    (video) => {
      expect(read([[annotation({ subfolder: "sub" })]], [video]).trials[0]?.videos).toEqual([video]);
    },
  );

  test("for EgoLife make one stream of all days, asked at the ends of clips", () => {
    const videos = ["DAY2/A1_900.mp4", "DAY2/A1_01000.mp4", "DAY10/A1_5.mp4"].map(
      (name) => `EgoLife/${name}`,
    );
    const entry = annotation({
      dataset: "EgoLife",
      video_id: {
        instant_recall: { day: "DAY2", video_id: 1000 },
        ultra_long_term: { day: "DAY10", video_id: "5" },
        short_term_recall: null,
      },
      absolute_question_times: { instant_recall: 3, short_term_recall: 5, ultra_long_term: 9e4 },
    });
    const { trials } = read([[entry, entry]], [...videos, "EgoLife/DAY2/._A1_900.mp4"]);
    expect(trials).toMatchObject([{ videos, items: { length: 2 } }]);
    expect(trials[0]?.items[0]?.timing).toEqual({
      given: { instant_recall: { clip: 1, offsetS: null }, ultra_long_term: { clip: 2, offsetS: null } },
    });
  });

  test("with no answer or no time are counted, and need no video", () => {
    const { inputs, trials } = read([
      [
        annotation(),
        annotation({ video_id: "gone", correct_answer: null }),
        annotation({ video_id: "gone", absolute_question_times: null }),
      ],
    ]);
    expect(inputs[0]).toMatchObject({ questions: 3, skipped: { noAnswer: 1, noTime: 1 } });
    expect(trials).toMatchObject([{ items: { length: 1 } }]);
  });

  const times = (absolute_question_times: unknown) => [annotation({ absolute_question_times })];
  const day = (clip: unknown) => [annotation({ video_id: { instant_recall: clip } })];
  test.each([
    ["[{", "not valid JSON"],
    [[], "holds no questions"],
    [[annotation(), 5], "[1]: "],
    [[annotation({ question: " " })], "[0].question: expected text"],
    [[annotation({ correct_answer: undefined })], "expected correct_answer or answer"],
    [[annotation({ video_id: undefined })], "expected video_id or clip_uid"],
    [[annotation({ wrong_answers: "Bag" })], "wrong_answers: expected a list"],
    [[annotation({ video_id: "gone" })], "gone.mp4 not found"],
    [times({ soon: 1 }), "soon: expected one of instant_recall"],
    [times({ instant: 1, instant_recall: 2 }), "given twice"],
    [times({ instant_recall: "1,5" }), "instant_recall: expected seconds"],
    [times({ instant_recall: -1 }), "instant_recall: "],
    [times({}), "no question can be asked"],
    [day({ day: "Monday", video_id: 1 }), "video_id.instant_recall.day: expected a day"],
    [day({ day: 1, video_id: 8 }), "DAY1/*_8.mp4 not found"],
  ])("bad input %# is refused", (content, message) => {
    expect(() => read([content])).toThrow(InputError);
    expect(() => read([content])).toThrow(message);
  });
});

describe("question files", () => {
  const span = (file: string, endS: number) => ({ file, startS: 0, endS });
  const question = (changes = {}) => ({
    id: "q",
    question: "Which?",
    choices: ["a", "b"],
    answer: "a",
    evidence: [span("hall.mp4", 2)],
    ...changes,
  });
  const file = (questions: object[], stream = ["hall.mp4"]) => ({ name: "home", stream, questions });
  const timingOf = (changes: object, stream: string[]) =>
    read([file([question(changes)], stream)], stream).trials[0]?.items[0]?.timing;

  test("start the window at the evidence that ends last in the stream", () => {
    const evidence = [span("b.mp4", 1), span("a.mp4", 9)];
    expect(timingOf({ evidence }, ["a.mp4", "b.mp4"])).toEqual({
      evidenceEnd: { clip: 1, offsetS: 1 },
      validUntil: null,
    });
  });

  test("that play a file twice end the window the first time that the fact ends", () => {
    const changes = { evidence: [span("a.mp4", 9)], validUntil: { file: "b.mp4", atS: 1 } };
    expect(timingOf(changes, ["b.mp4", "a.mp4", "b.mp4", "a.mp4"])).toEqual({
      evidenceEnd: { clip: 1, offsetS: 9 },
      validUntil: { clip: 2, offsetS: 1 },
    });
  });

  test("count the questions that cannot be asked", () => {
    const questions = [
      question(),
      question({ answer: null, evidence: [] }),
      question({ evidence: [] }),
      question({ validUntil: { file: "hall.mp4", atS: 1 } }),
    ];
    expect(read([file(questions)]).inputs[0]?.skipped).toEqual({ noAnswer: 1, noTime: 2 });
  });

  test("of either format share a stream, and keep apart by name", () => {
    const { inputs, trials } = read([file([question()]), file([question()]), [annotation()]]);
    expect(trials).toHaveLength(1);
    expect(trials[0]?.items.map((item) => item.file)).toEqual(inputs.map(({ name }) => name));
    expect(new Set(inputs.map(({ name }) => name)).size).toBe(3);
  });
});
