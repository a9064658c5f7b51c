import { expect, test } from "vitest";
import { lookingAt } from "../../../operators/locate/geometry.ts";
import { MAX_OLD_TRACES, RECENT_VIEWS } from "../../../operators/locate/latent.ts";
import { MAX_LIBRARY_VIEWS } from "../../../operators/locate/library.ts";
import { openSpatialMemory } from "../../../operators/locate/memories.ts";
import { MAX_OUTLOOKS } from "../../../operators/locate/outlooks.ts";
import { shelvesInRam } from "../../../operators/locate/shelf.ts";
import { headOf, whereQuestion } from "../../../operators/locate/sought.ts";
import { range, scaledRows } from "../../../operators/maths.ts";
import { understand } from "../../../operators/recall/understand.ts";
import { unit } from "../../support/fakes.ts";

/** 4 by 4 tokens of two values: each cell's number, and the angle's. */
function observation(timeMs, x, angleRad = 0) {
  const values = Int8Array.from(range(0, 16).flatMap((cell) => [cell, 100 * Math.cos(angleRad)]));
  return {
    keyframeId: `k${timeMs}`,
    timeMs,
    viewpoint: { frame: "map", up: "z", pose: lookingAt([x, 0, 1], [x, 1, 1], "z") },
    detections: [],
    looks: [unit(Math.cos(angleRad), Math.sin(angleRad))],
    tokens: { values, scales: new Float32Array(16).fill(1) },
  };
}

function viewsAfter(kind, observations) {
  const shelves = shelvesInRam();
  // Opened afresh each time, as after a restart.
  for (const each of observations) openSpatialMemory(kind, shelves, "z").add(each);
  return openSpatialMemory(kind, shelves, "z")
    .views()
    .sort((a, b) => a.timeMs - b.timeMs);
}

const timesOf = (views) => views.map(({ timeMs }) => timeMs);

test("the library replaces a like picture from a like pose, and keeps any other", () => {
  const seen = [observation(1, 0), observation(2, 0.1), observation(3, 2), observation(4, 2, Math.PI / 2)];
  expect(timesOf(viewsAfter("library", seen))).toEqual([2, 3, 4]);
});

test("the object memory keeps the newest view from each pose, though nothing was detected", () => {
  expect(
    timesOf(viewsAfter("objects", [observation(1, 0.1), observation(2, 0.2), observation(3, 2)])),
  ).toEqual([2, 3]);
});

test.each(["library", "objects"])(
  "in %s, a view with an earlier date does not replace a later one",
  (kind) => {
    expect(timesOf(viewsAfter(kind, [observation(9, 0.1), observation(1, 0.1)]))).toEqual([9]);
  },
);

test.each(["first aid kit", "sunday newspaper", "morning paper", "red crate"])(
  "where takes %j for a name",
  (name) => {
    const asked = {
      question: whereQuestion(name),
      memory: "spatial",
      isLookup: true,
      nowMs: 1e12,
      untilMs: 1e12,
    };
    expect(understand(asked)).toMatchObject({
      sought: name,
      fromMs: -Infinity,
      toMs: 1e12,
      parsed: { subject: name, sighting: "latest" },
    });
  },
);

test.each([
  ["library", MAX_LIBRARY_VIEWS],
  ["objects", MAX_OUTLOOKS],
  ["latent", RECENT_VIEWS + 1 + MAX_OLD_TRACES],
])("%s keeps its newest %i views", (kind, bound) => {
  const seen = range(0, bound + 3).map((step) => observation(step, 2 * step, Math.PI * step));
  expect(timesOf(viewsAfter(kind, seen))).toEqual(range(3, bound + 3));
});

test("latent tokens are whole, then pooled to 2 by 2, then to one that merges with its like", () => {
  const views = viewsAfter(
    "latent",
    range(0, RECENT_VIEWS + 4).map((step) => observation(step, 0)),
  );
  expect(timesOf(views)).toEqual(range(2, RECENT_VIEWS + 4));
  const cellsOf = ({ remains }) => scaledRows(remains().values, remains().scales).map(([cell]) => cell);
  const near = (cells) => cells.map((cell) => expect.closeTo(cell, -0.3));
  expect(cellsOf(views.at(-1))).toEqual(near(range(0, 16)));
  const [top, bottom] = [
    [2.5, 2.5, 4.5, 4.5],
    [10.5, 10.5, 12.5, 12.5],
  ];
  expect(cellsOf(views.at(-2))).toEqual(near([...top, ...top, ...bottom, ...bottom]));
  expect(cellsOf(views[0])).toEqual(near(Array(16).fill(7.5)));
});

test.each([
  ["What colour is the lamp behind the desk?", "lamp"],
  ["What hangs on the wall above the bed nearest the door?", "hangs wall above bed"],
  ["What is under the bed?", undefined],
])("%j is searched for without its landmark", (question, head) => {
  expect(headOf(question)).toBe(head);
});

test.each([
  ["red crate", "Where is the red crate?"],
  ["my keys?", "Where is my keys?"],
  ["Where are the mugs", "Where are the mugs"],
])("where %j asks %j", (object, question) => {
  expect(whereQuestion(object)).toBe(question);
});
