import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { factsFrom, type Sighted, sayFact } from "../../../operators/consolidate/facts.ts";

function claim(text: string, more = {}): Sighted["claim"] {
  const [subject, relation, object] = text.split("|") as [string, string, string];
  return {
    subject,
    relation: relation.replace("not ", "") as any,
    object,
    holds: !relation.startsWith("not "),
    ...more,
  };
}
const seen = (minute: number, text: string, more = {}): Sighted => ({
  claim: claim(text, more),
  eventId: `e${minute}`,
  timeMs: minute * 60_000,
  quote: `at ${minute}`,
  isNote: false,
});
const endsOf = (...texts: string[]) =>
  factsFrom(texts.map((text, minute) => seen(minute, text))).map(
    (fact) => fact.supersededMs && fact.supersededMs / 60_000,
  );

describe("factsFrom", () => {
  it("merges by stems and counts each event once", () => {
    const facts = factsFrom([
      seen(1, "Bo|likes|apples"),
      seen(2, "bo|likes|an apple"),
      seen(2, "bo|likes|an apple"),
    ]);
    expect(facts).toMatchObject([
      {
        support: 2,
        evidence: ["e2", "e1"],
        firstMs: 60_000,
        lastMs: 120_000,
        quote: "at 2",
        supersededMs: null,
      },
    ]);
    expect(facts[0]!.confidence).toBeCloseTo(0.53);
  });

  it("caps evidence and confidence, and trusts a note more", () => {
    const many = Array.from({ length: 12 }, (_, minute) => seen(minute, "Bo|has|a dog"));
    const [fact] = factsFrom(many);
    expect([fact!.support, fact!.evidence.length, fact!.evidence[0]]).toEqual([12, 8, "e11"]);
    expect(fact!.confidence).toBeCloseTo(0.77);
    expect(factsFrom(many.map((one) => ({ ...one, isNote: true })))[0]!.confidence).toBeCloseTo(0.97);
  });

  it("supersedes on a contradiction, and starts anew what comes back", () => {
    expect(endsOf("key|is at|on the mat", "key|is at|under the mat", "key|is at|on the mat")).toEqual([
      1,
      2,
      null,
    ]);
    expect(endsOf("Bo|likes|tea", "Bo|not likes|tea")).toEqual([1, null]);
    expect(endsOf("code|is|1", "code|is|2")).toEqual([1, null]);
  });

  it("keeps claims that can both be true", () => {
    expect(endsOf("Bo|likes|tea", "Bo|likes|jam")).toEqual([null, null]);
    expect(endsOf("key|is at|in the bag", "key|not is at|in the car")).toEqual([null, null]);
    expect(endsOf("Ana|is|my sister", "Ana|is|a nurse")).toEqual([null, null]);
  });

  it("makes a habit of three occasions, or of one statement", () => {
    const drinks = (...minutes: number[]) =>
      factsFrom(minutes.map((minute) => seen(minute, "me|does|drink coffee")));
    expect(drinks(0, 5, 10, 15, 20, 60)).toEqual([]);
    expect(drinks(0, 1, 11, 60)).toMatchObject([{ support: 3, evidence: ["e60", "e11", "e1"] }]);
    expect(factsFrom([seen(0, "me|does|take the bus", { isHabit: true })])).toMatchObject([{ support: 1 }]);
  });

  it("does not depend on the order of its input", () => {
    const texts = ["key|is at|in the bag", "key|is at|in the car", "key|not is at|in the car", "me|does|run"];
    const sighting = fc
      .tuple(fc.nat(5), fc.constantFrom(...texts))
      .map(([step, text]) => seen(step * 10, text));
    fc.assert(
      fc.property(
        fc.array(sighting),
        (all) => void expect(factsFrom(all.toReversed())).toEqual(factsFrom(all)),
      ),
      { seed: 1 },
    );
  });
});

describe("sayFact", () => {
  it.each([
    ["key|is at|in the drawer", "The key is in the drawer."],
    ["Bo's glasses|not is at|in the car", "Bo's glasses are not in the car."],
    ["Bo|not likes|cream", "Bo does not like cream."],
    ["Bo|likes|tea", "Bo likes tea."],
    ["me|does|drink coffee", "I often drink coffee."],
    ["Bo|does|wash the dishes", "Bo often washes the dishes."],
    ["me|does|run every morning", "I run every morning."],
    ["Ana|is|my sister", "Ana is my sister."],
    ["me|is|a nurse", "I am a nurse."],
    ["someone|has|a dog", "Someone has a dog."],
    ["me|not will|come", "I will not come."],
  ])("says %s", (text, sentence) => expect(sayFact(claim(text))).toBe(sentence));
});
