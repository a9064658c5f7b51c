import { join } from "node:path";
import { expect, test } from "vitest";
import { readAnnotations } from "../../../../pipeline/eval/qaego4d/annotation-file.ts";
import { questionFilesOf } from "../../../../pipeline/eval/qaego4d/question-files.ts";
import { summaryOf } from "../../../../pipeline/eval/qaego4d/summary.ts";
import { lookback } from "../../../support/cli.ts";
import { tempFolder } from "../../../support/fakes.ts";
import { saved } from "../../config/harness.ts";

const ASKED = { question: "Where is the glue?", answer: "shelf" };
const WRONG = ["sill", "bag", "bin"];
const TURN = { ...ASKED, choices: [...WRONG, "shelf"], temporal_windows: [[-0.5, 47]] };
const flat = (sample_id: string, video_id = "v1") => ({
  ...ASKED,
  video_id,
  sample_id,
  wrong_answers: WRONG,
  moment_start_frame: 30,
  moment_end_frame: 105,
});
const read = (rows: object) => readAnnotations(saved("test.json", rows));

function folderWith(...videos: string[]) {
  const folder = tempFolder();
  for (const name of videos) saved(name, "not a video", folder);
  return folder;
}

test("ReKV's layout keeps its choices, and finds a video by path, file name or id", () => {
  const folder = folderWith("a.mkv", "b.mp4", "v3.mp4");
  const rows = ["a.mkv", "data/videos/b.mp4", "c.mp4"].map((video_path, n) => ({
    video_id: `v${n + 1}`,
    video_path,
    conversations: [TURN],
  }));
  const files = questionFilesOf(read(rows), folder);
  expect(files.map((file) => file.stream)).toEqual(
    ["a.mkv", "b.mp4", "v3.mp4"].map((name) => [join(folder, name)]),
  );
  expect(files[0]!.questions).toMatchObject([
    {
      ...ASKED,
      id: "v1_0",
      choices: TURN.choices,
      evidence: [{ file: join(folder, "a.mkv"), startS: 0, endS: 47 }],
    },
  ]);
});

test("GroundVQA's rows are grouped by video, with frames as seconds", () => {
  const files = questionFilesOf(
    read([flat("a"), flat("b", "v2"), flat("c")]),
    folderWith("v1.mp4", "v2.mp4"),
  );
  expect(files.map((file) => file.questions.map((question) => question.id))).toEqual([["a", "c"], ["b"]]);
  expect(files[1]!.questions[0]!.evidence).toMatchObject([{ startS: 1, endS: 3.5 }]);
});

test("the answer lands in every place alike, and in the same one in any subset", () => {
  const rows = Array.from({ length: 400 }, (_, n) => flat(`s${n}`));
  const all = read(rows);
  for (const place of [0, 1, 2, 3])
    expect(all.filter(({ choices }) => choices[place] === "shelf").length).toBeGreaterThan(70);
  expect(all[7]!.choices.toSorted()).toEqual(TURN.choices.toSorted());
  expect(read(rows.slice(390))).toEqual(all.slice(390));
});

test.each([
  [
    [{ video_id: "v", conversations: [{ ...TURN, answer: "D" }] }],
    "[0].conversations[0].answer: expected the text",
  ],
  [[flat("a"), { ...flat("b"), wrong_answers: undefined }], "[1].wrong_answers: expected a list"],
  [[{ video_id: "v", conversations: [] }], "it holds no questions"],
  [{}, "expected a list of videos or of questions"],
])("fault %# is named", (rows, message) => {
  expect(() => read(rows)).toThrow(message);
});

test("recall counts questions with a window, and text is weighed by footage", () => {
  const rows = [flat("a"), { ...flat("b"), moment_end_frame: null }, flat("c", "v2")];
  const files = questionFilesOf(read(rows), folderWith("v1.mp4", "v2.mp4"));
  const outcome = (right: boolean, evidenceRank: number | null) => ({
    ...{ id: "", dimension: "other", answerable: true, found: true, answer: "", tookMs: 5 },
    ...{ right, blindRight: !right, evidenceRank },
  });
  expect(
    summaryOf(files, [
      { footageS: 180, textBytesPerMinute: 1000, questions: [outcome(true, 1), outcome(false, null)] },
      { footageS: 60, textBytesPerMinute: 3000, questions: [outcome(true, 4)] },
    ]),
  ).toMatchObject({
    ...{ videos: 2, questions: 3, accuracy: 66.7, blindAccuracy: 33.3 },
    ...{ recallAt1: 50, recallAt3: 50, recallAt5: 100, textKbPerMinute: 1.5 },
  });
});

test.each([
  [[], /lacks 2 of 3 videos: v2.mp4, v3.mp4/],
  [["--limit", "2"], /lacks 1 of 2 videos: v2.mp4/],
  [["--limit", "0"], /--limit.*at least 1/],
])("the command with %j stops before any work", async (flags, message) => {
  const questions = saved("test.json", [flat("a"), flat("b", "v2"), flat("c", "v3")]);
  const args = ["eval", "qaego4d", "--data", folderWith("v1.mp4"), "--questions", questions, ...flags];
  expect(await lookback(args)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});
