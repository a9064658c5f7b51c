import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { extract, type Line, MAX_ITEMS } from "../../../operators/consolidate/extract.ts";

/** `who` is a kind of line, or else the speaker. */
function line(who: string | null, text: string): Line {
  const isKind = who === "note" || who === "caption" || who === "description";
  return isKind ? { kind: who, speaker: null, text } : { kind: "speech", speaker: who, text };
}
const read = (who: string | null, text: string) => extract([line(who, text)], "Sam");
const claimsOf = (who: string | null, text: string) =>
  read(who, text)
    .claims.map(
      (c) =>
        `${c.subject}|${c.holds ? "" : "not "}${c.relation}${c.isHabit ? " as a habit" : ""}|${c.object}`,
    )
    .join("; ");
const triplesOf = (who: string, text: string) =>
  read(who, text).triples.map((t) => Object.values(t).join("|"));

describe("claims", () => {
  it.each([
    ["Bo", "I love coffee", "Bo|likes|coffee"],
    ["sam", "Oh, I really love coffee.", "me|likes|coffee"],
    [null, "I hate olives and garlic", "someone|not likes|olives; someone|not likes|garlic"],
    ["Ana", "Bo doesn’t eat cream", "Bo|not likes|cream"],
    ["Ana", "Sam likes swimming", "me|likes|swimming"],
    ["note", "Ana's favourite drink is green tea", "Ana|likes|green tea"],
    ["note", "Pizza is my favorite food", "me|likes|pizza"],
    ["note", "My sister loves tulips", "my sister|likes|tulips"],
    ["note", "The spare key is under the mat", "spare key|is at|under the mat"],
    ["note", "The car keys are not in the bowl", "car key|not is at|in the bowl"],
    ["note", "The key to the shed is on the hook", "shed key|is at|on the hook"],
    ["note", "Parked the car on level 3", "car|is at|on level 3"],
    ["Sam", "I put the keys in the drawer", "key|is at|in the drawer"],
    ["Bo", "I left my glasses next to the sink.", "Bo's glasses|is at|next to the sink"],
    ["caption", "Put the mug back onto the shelf.", "mug|is at|on the shelf"],
    ["note", "My locker code is 4312", "locker code|is|4312"],
    ["note", "The wifi password is Tr0ub4dor", "wifi password|is|Tr0ub4dor"],
    ["note", "The gate code is #12*9@b!", "gate code|is|#12*9@b"],
    ["Bo", "My locker code is 77", "Bo's locker code|is|77"],
    ["note", "Ana is my sister", "Ana|is|my sister"],
    ["Bo", "Ana is my sister", "Ana|is|Bo's sister"],
    ["Bo", "I'm allergic to nuts", "Bo|is|allergic to nuts"],
    ["Bo", "I have a dog", "Bo|has|a dog"],
    ["Bo", "I don't have a car", "Bo|not has|a car"],
    ["Bo", "I'll bring the charger tomorrow", "Bo|will|bring the charger tomorrow"],
    ["Bo", "I'm going to sell my bike", "Bo|will|sell Bo's bike"],
    ["Bo", "I won't come on Friday", "Bo|not will|come on Friday"],
    ["note", "I promised Ana to call the dentist", "me|will|call the dentist"],
    ["note", "I promised Ana I'd fix the tap", "me|will|fix the tap"],
    ["note", "Don't forget to buy milk", "me|will|buy milk"],
    ["note", "Call the bank on Monday", "me|will|call the bank on Monday"],
    ["note", "I need to put the milk in the fridge", "me|will|put the milk in the fridge"],
    ["Sam", "I always take the bus", "me|does as a habit|take the bus"],
    ["Ana", "Bo never drinks beer", "Bo|not does as a habit|drink beer"],
    ["Bo", "I run every morning", "Bo|does as a habit|run every morning"],
    ["caption", "I threw the peel into the trash can.", "peel|is at|in the trash can"],
    ["note", "Remember that the passport is in the safe", "passport|is at|in the safe"],
    ["note", "keys in the drawer", "key|is at|in the drawer"],
    ["note", "I parked in row B", "car|is at|in row B"],
    ["note", "I lent my drill to Bo", "drill|is at|with Bo"],
    [
      "note",
      "I left the remote on the sofa and the pen in the bowl",
      "remote|is at|on the sofa; pen|is at|in the bowl",
    ],
    ["note", "Dr. Patel is my dentist", "Dr Patel|is|my dentist"],
    ["note", "ana likes tea", "Ana|likes|tea"],
    ["note", "I no longer like Italian food", "me|not likes|Italian food"],
    ["note", "I told Ana I would send the photos", "me|will|send the photos"],
    ["caption", "Drink coffee.", "me|does|drink coffee"],
    ["caption", "I continued drinking a cup of coffee.", "me|does|drink coffee"],
    ["caption", "Lucy is washing the dishes.", "Lucy|does|wash the dishes"],
  ])("%s: %s", (who, text, claims) => expect(claimsOf(who, text)).toBe(claims));

  it.each([
    "It is nice",
    "The soup is really hot",
    "Do you like coffee?",
    "is the key in the drawer",
    "I love coffee?",
    "If it rains, I'll take the bus",
    "Maybe the key is in the drawer",
    "I think the key is in the drawer",
    "The key was in the drawer",
    "Put the key in the drawer",
    "I didn't put the key in the drawer",
    "I would like a coffee",
    "I used to like coffee",
    "I don't need to buy milk",
    "I like it",
    "It looks like rain",
    "I have a question",
    "I'll take a look",
    "She loves coffee",
  ])("finds none in the speech %j", (text) => expect(claimsOf("Bo", text)).toBe(""));

  it("takes none from a description", () =>
    expect(claimsOf("description", "I put the keys in the drawer. I drink coffee.")).toBe(""));
});

describe("triples", () => {
  it.each([
    [
      "caption",
      "Hand the phone to Katrina.",
      ["me|hand to|katrina", "phone|hand to|katrina", "me|hold|phone"],
    ],
    ["caption", "Katrina gave me the pens.", ["katrina|hand to|me", "pen|hand to|me", "katrina|hold|pen"]],
    ["caption", "I took a knife out of the drawer.", ["me|hold|knife", "knife|take from|drawer"]],
    ["caption", "I opened the box and looked at the cables.", ["me|use|box", "me|inspect|cable"]],
    ["caption", "She picked it up.", []],
    ["caption", "I look at Sam.", []],
    ["Bo", "Where is the charger?", ["bo|ask about|charger"]],
  ])("%s: %s", (who, text, triples) => expect(triplesOf(who, text)).toEqual(triples));
});

describe("extract", () => {
  it("reads a description", () =>
    expect(read("description", "I see a woman in a kitchen holding a red mug.")).toMatchObject({
      actions: ["hold red mug"],
      objects: ["red mug"],
      people: [],
      place: "kitchen",
      triples: [
        { subject: "woman", relation: "occurs in", object: "kitchen" },
        { subject: "woman", relation: "hold", object: "red mug" },
      ],
    }));

  it("ranks what an event is about, and points at its key lines", () => {
    const found = extract(
      [
        line("caption", "I walked into the living room. Zorblat is holding a lamp."),
        line("caption", "I picked up the tape. I handed the tape to Ana."),
        line("bo", "Nice weather."),
        line("bo", "Let's paint the fence tomorrow."),
        line("note", "The tape is in the toolbox"),
      ],
      undefined,
    );
    expect(found).toMatchObject({ people: ["Bo", "Zorblat", "Ana"], place: "living room", keyLines: [4, 3] });
    expect(found.objects[0]).toBe("tape");
    expect(found.actions).toContain("pick up tape");
    expect(found.claims[0]).toMatchObject({ subject: "tape", line: 4 });
  });

  it.each([
    "我把钥匙放在抽屉里",
    "Ключи в ящике",
    "Voy a poner las llaves en el cajón",
    "Die Schlüssel sind in der Schublade",
    "De sleutel is in de kast",
    "J'ai mis les clés dans le tiroir",
    "Avaimet on laatikossa",
    "Vado a casa domani",
    "",
  ])("keeps only the speaker of %j", (text) => {
    for (const kind of ["speech", "caption", "note"] as const)
      expect(extract([{ kind, speaker: "李", text }], undefined)).toEqual({
        ...extract([], undefined),
        people: ["李"],
      });
  });

  it("stays within its bounds on any jumble, and gives the same when asked again", () => {
    const words =
      `I you Bo Sam the a my 's is not put like going to promised and , . of in on key cups red holding 3
      constructor __proto__ will have if every day favourite give`.split(/\s+/);
    const text = fc.oneof(
      fc.array(fc.constantFrom(...words), { maxLength: 40, size: "max" }).map((list) => list.join(" ")),
      fc.string({ unit: "binary" }),
    );
    const lines = fc.array(fc.tuple(fc.constantFrom("note", "caption", "description", "Bo", null), text));
    fc.assert(
      fc.property(lines, (pairs) => {
        const input = pairs.map(([who, text]) => line(who, text));
        const found = extract(input, "Sam");
        for (const [list, max] of Object.entries(MAX_ITEMS))
          expect((found as any)[list].length).toBeLessThanOrEqual(max);
        for (const { subject, object } of found.triples)
          expect([subject, "you", "i", ""]).not.toContain(object);
        expect(extract(input, "Sam")).toEqual(found);
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});
