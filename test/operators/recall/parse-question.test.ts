import fc from "fast-check";
import { expect, test } from "vitest";
import { keywordsOf } from "../../../operators/recall/keywords.ts";
import { parseQuestion } from "../../../operators/recall/parse-question.ts";

test.each([
  ["Where did I leave my phone charger?", "phone charger", "latest", undefined],
  ["where are my keys", "keys", "latest", undefined],
  ["Where's the remote?", "remote", "latest", undefined],
  ["WHERE IS WALLET", "wallet", "latest", undefined],
  ["Where did the courier put the blue parcel?", "blue parcel", "latest", undefined],
  ["Where did I put the paint brush down?", "paint brush", "latest", undefined],
  ["Where did I get the drill from?", "drill", "any", undefined],
  ["What colour was the lid of the kettle?", "kettle", "any", undefined],
  ["What colour is the crumpled shirt?", "crumpled shirt", "any", undefined],
  ["What is on the bed farthest from the window?", "bed", "any", undefined],
  ["What colour was the bag of flour?", "bag of flour", "any", undefined],
  ["What colour was the hat on the peg?", "hat on peg", "any", undefined],
  ["What was the first thing I put in the van?", "van", "first", undefined],
  ["What did I do after locking the gate?", "gate", "any", "after"],
  ["Who came in before the postman?", "postman", "any", "before"],
  ["What did I eat for lunch?", undefined, "any", undefined],
])("%s", (question, subject, sighting, step) => {
  expect(parseQuestion(question)).toMatchObject({ subject, sighting, step });
});

test.each(["What am I doing?", "What do you see?", "Where am I?", "What just happened?"])(
  "%s has no topic",
  (question) => {
    expect(parseQuestion(question)).toMatchObject({ topic: "", subject: undefined });
  },
);

test("a part is sought by itself, though it is seen with its whole", () => {
  expect(parseQuestion("Where is the lid of the kettle?")).toMatchObject({
    whereIs: "lid",
    subject: "kettle",
  });
});

test("lists the things named, with what is counted first", () => {
  expect(parseQuestion("How many tins of paint are on the shelf?").things).toEqual([
    "tins of paint",
    "shelf",
  ]);
  expect(parseQuestion("How many times did I open the door?").things).toEqual(["door"]);
});

test("knows a question about time", () => {
  expect(parseQuestion("When did I last water the plants?")).toMatchObject({
    asksForTime: true,
    sighting: "latest",
  });
  expect(parseQuestion("Where was the cat when I left?").asksForTime).toBe(false);
});

test("keywords are distinct stems of content words, in any script", () => {
  expect(keywordsOf("Where are the Mugs? A mug, 鍵!")).toEqual(["mug", "鍵"]);
});

test("any text parses", () => {
  fc.assert(
    fc.property(
      fc.string({ unit: "binary", maxLength: 80 }),
      (text) => typeof parseQuestion(text).topic === "string",
    ),
    { seed: 8 },
  );
});
