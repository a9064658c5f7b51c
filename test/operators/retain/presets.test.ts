import { expect, test } from "vitest";
import { DEFAULT_POLICY, PRESETS } from "../../../operators/retain/presets.ts";

const names = PRESETS.map(({ name }) => name);
const tableRows = PRESETS.filter(({ row }) => row !== null);

test("there is one preset for each row of the table, and STC, and the default", () => {
  expect(tableRows.map(({ row }) => row)).toEqual(Array.from({ length: 21 }, (_, place) => place + 1));
  expect(names).toEqual(expect.arrayContaining(["stc", "episodic", DEFAULT_POLICY]));
});

test("names are distinct and in kebab case, and no two presets act alike", () => {
  expect(new Set(names).size).toBe(PRESETS.length);
  expect(names.filter((name) => !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name))).toEqual([]);
  const behaviours = PRESETS.map(({ sink, recentFrames, keepText, prune, steps, retrieve }) =>
    JSON.stringify([sink, recentFrames, keepText, prune, steps, retrieve]),
  );
  expect(new Set(behaviours).size).toBe(PRESETS.length);
});

test("only rows 1, 2 and 17 depart from the usual regions", () => {
  const unusual = tableRows
    .filter(
      ({ sink, recentFrames, keepText }) => sink !== "prompt" || recentFrames !== 2 || keepText !== "none",
    )
    .map(({ row, sink, recentFrames, keepText }) => [row, sink, recentFrames, keepText]);
  expect(unusual).toEqual([
    [1, 0, 0, "all"],
    [2, "prompt", 0, "all"],
    [17, "prompt", 0, "none"],
  ]);
});
