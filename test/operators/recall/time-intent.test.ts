import { describe, expect, it } from "vitest";
import { timeIntentOf } from "../../../operators/recall/time-intent.ts";

const QUESTIONS = {
  time: [
    "When did I water the plants?",
    "What time did Bo say hello?",
    "How long ago did I eat?",
    "On which day did it rain?",
  ],
  count: ["How many times did I open the fridge today?", "How often do I run?"],
  duration: ["How long did I cook?", "How much time did I spend outside?", "How long was I in the garden?"],
  habit: [
    "What do I usually drink?",
    "Does Bo like cream?",
    "What is Ana's favourite tea?",
    "Where do I tend to sit?",
  ],
  promise: [
    "What did I promise Ana?",
    "What do I need to buy?",
    "What did Bo plan?",
    "What did we agree on?",
    "What do I have to do?",
  ],
  summary: [
    "What did I do this morning?",
    "What happened yesterday?",
    "Yesterday, what was I doing at 3 pm?",
    "Summarise my day",
  ],
  speaker: ["Who said the van was late?", "Who first mentioned the party?"],
  words: ["What did Ana say about the van?", "What was said at noon?", "What did the courier ask me?"],
  other: [
    "How many cups are there?",
    "What did I do with the key?",
    "What does the bag look like?",
    "How long is the cable?",
    "Where was the key when I left?",
    "When I left, where was the key?",
    "What did I do after I ate?",
    "Where is the floor plan?",
    "Who helped me when we were planning the party?",
    "",
  ],
};

describe("timeIntentOf", () => {
  it.each(Object.entries(QUESTIONS).flatMap(([asks, list]) => list.map((question) => [question, asks])))(
    "reads %j as %s",
    (question, asks) => expect(timeIntentOf(question).asks).toBe(asks),
  );

  it.each([
    ["What did I buy last time?", "latest", "What did I buy?"],
    ["Who came the last time I cooked?", "latest", "Who came when I cooked?"],
    ["Who first used the drill?", "first", "Who used the drill?"],
    ["When did I last eat last week?", "latest", "did I eat last week?"],
    ["Who last rang in the last hour?", "latest", "Who rang in the last hour?"],
    ["What did I eat last night?", "any", "What did I eat last night?"],
    ["Where is the first aid kit?", "any", "Where is the first aid kit?"],
    ["How many times did I sneeze?", "any", "did I sneeze?"],
    ["What do I usually drink?", "any", "What do I drink?"],
  ])("reads the order and topic of %j", (question, order, rest) =>
    expect(timeIntentOf(question)).toMatchObject({ order, rest }),
  );

  it.each([
    ["Where was the key before I left?", "before", "I left", "Where was the key?"],
    ["After Bo rang, what did I do?", "after", "Bo rang", "what did I do?"],
    ["Who came two hours before lunch?", "before", "lunch", "Who came?"],
    ["Who came right after lunch?", "after", "lunch", "Who came?"],
    [
      "Who came the day before yesterday after I ate?",
      "after",
      "I ate",
      "Who came the day before yesterday?",
    ],
  ])("finds the anchor of %j", (question, side, clause, rest) =>
    expect(timeIntentOf(question).anchor).toEqual({ side, clause, rest }),
  );

  it.each([
    "Who came before noon?",
    "After 3 pm, who came?",
    "Who came the day before yesterday?",
    "Have I been here before?",
    "Who looked after the dog?",
  ])("finds no anchor in %j", (question) => expect(timeIntentOf(question).anchor).toBeUndefined());

  it("takes no order or intent from the anchor", () =>
    expect(timeIntentOf("Who came after I first promised to call?")).toMatchObject({
      asks: "other",
      order: "any",
    }));

  it("sets the present scene apart", () => {
    expect(timeIntentOf("I'm at the shop now, what did I buy here last time?")).toEqual({
      asks: "other",
      order: "latest",
      present: "I'm at the shop now",
      rest: "what did I buy here?",
    });
    expect(timeIntentOf("I dropped a cup. Where did it land?").present).toBeUndefined();
  });
});
