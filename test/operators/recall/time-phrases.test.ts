import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { localTime } from "../../../operators/local-time.ts";
import { countIn, durationIn, findTimePhrase, sayDuration } from "../../../operators/recall/time-phrases.ts";

const at = (local: string) => new Date(local).getTime();
/** A Wednesday. */
const NOW = "2026-03-18T16:00";

function spanOf(text: string, now = NOW) {
  const span = findTimePhrase(text, at(now))?.span;
  return (
    span && [span.fromMs, span.toMs].map((ms) => (ms ? localTime(ms).slice(5, 16) : "ever")).join(" to ")
  );
}

afterAll(() => vi.unstubAllEnvs());

describe.each(["UTC", "America/Los_Angeles", "Asia/Kathmandu"])("findTimePhrase in %s", (zone) => {
  beforeAll(() => void vi.stubEnv("TZ", zone));

  it.each([
    ["today", "03-18 00:00 to 03-19 00:00"],
    ["Yesterday", "03-17 00:00 to 03-18 00:00"],
    ["this morning's coffee", "03-18 05:00 to 03-18 12:00"],
    ["this evening", "03-18 17:00 to 03-19 00:00"],
    ["tonight", "03-18 18:00 to 03-19 05:00"],
    ["last night", "03-17 18:00 to 03-18 05:00"],
    ["last night at 2", "03-18 01:30 to 03-18 02:30"],
    ["last night at 11", "03-17 22:30 to 03-17 23:30"],
    ["in the evening", "03-17 17:00 to 03-18 00:00"],
    ["at noon", "03-18 11:00 to 03-18 13:00"],
    ["at midnight", "03-17 23:00 to 03-18 01:00"],
    ["yesterday at noon", "03-17 11:00 to 03-17 13:00"],
    ["at 3 yesterday", "03-17 14:30 to 03-17 15:30"],
    ["the day before yesterday", "03-16 00:00 to 03-17 00:00"],
    ["the night before yesterday", "03-16 18:00 to 03-17 05:00"],
    ["The day before yesterday in the afternoon", "03-16 12:00 to 03-16 18:00"],
    ["the morning of the day before yesterday", "03-16 05:00 to 03-16 12:00"],
    ["on Monday", "03-16 00:00 to 03-17 00:00"],
    ["on Friday", "03-13 00:00 to 03-14 00:00"],
    ["last Wednesday", "03-11 00:00 to 03-12 00:00"],
    ["on Wednesday evening", "03-11 17:00 to 03-12 00:00"],
    ["last Tuesday evening", "03-17 17:00 to 03-18 00:00"],
    ["Tuesday last week", "03-10 00:00 to 03-11 00:00"],
    ["this week", "03-16 00:00 to 03-23 00:00"],
    ["last week", "03-09 00:00 to 03-16 00:00"],
    ["last weekend", "03-14 00:00 to 03-16 00:00"],
    ["last month", "02-01 00:00 to 03-01 00:00"],
    ["20 minutes ago", "03-18 15:35 to 03-18 15:45"],
    ["About two hours ago", "03-18 13:18 to 03-18 14:42"],
    ["half an hour ago", "03-18 15:22 to 03-18 15:37"],
    ["an hour and a half ago", "03-18 14:07 to 03-18 14:52"],
    ["a few minutes ago", "03-18 15:55 to 03-18 15:58"],
    ["a couple of hours ago", "03-18 12:48 to 03-18 15:12"],
    ["ten seconds ago", "03-18 15:59 to 03-18 16:00"],
    ["three days ago", "03-15 00:00 to 03-16 00:00"],
    ["two days ago in the morning", "03-16 05:00 to 03-16 12:00"],
    ["a week ago", "03-10 00:00 to 03-13 00:00"],
    ["more than an hour ago", "ever to 03-18 15:00"],
    ["over an hour ago", "ever to 03-18 15:00"],
    ["in the last hour", "03-18 15:00 to 03-18 16:00"],
    ["in the past twenty-five minutes", "03-18 15:35 to 03-18 16:00"],
    ["just now", "03-18 15:55 to 03-18 16:00"],
    ["at 3 pm", "03-18 14:30 to 03-18 15:30"],
    ["at 9 p.m.", "03-17 20:30 to 03-17 21:30"],
    ["at 9", "03-18 08:30 to 03-18 09:30"],
    ["At 9, who came?", "03-18 08:30 to 03-18 09:30"],
    ["at half past two", "03-18 14:15 to 03-18 14:45"],
    ["around 14:30", "03-18 14:00 to 03-18 15:00"],
    ["between 2 and 4", "03-18 14:00 to 03-18 16:00"],
    ["between 2 and 4 am", "03-18 02:00 to 03-18 04:00"],
    ["from 11 to 1 yesterday", "03-17 11:00 to 03-17 13:00"],
    ["before 9 am", "03-18 00:00 to 03-18 09:00"],
    ["before 6 pm", "03-18 00:00 to 03-18 18:00"],
    ["after noon", "03-18 12:00 to 03-19 00:00"],
    ["after 6 pm", "03-17 18:00 to 03-18 00:00"],
    ["since 9 am", "03-18 09:00 to 03-18 16:00"],
    ["since 6 pm", "03-17 18:00 to 03-18 16:00"],
    ["since yesterday", "03-17 00:00 to 03-18 16:00"],
    ["before yesterday", "ever to 03-17 00:00"],
    ["on 3 March", "03-03 00:00 to 03-04 00:00"],
    ["March 3rd at 10:15", "03-03 10:00 to 03-03 10:30"],
    ["on 2026-03-01", "03-01 00:00 to 03-02 00:00"],
    ["2026-03-01T10:00", "03-01 09:55 to 03-01 10:05"],
  ])("reads %j", (text, span) => expect(spanOf(text)).toBe(span));

  it("counts the small hours to the night before", () => {
    for (const text of ["tonight", "last night"])
      expect(spanOf(text, "2026-03-18T01:30")).toBe("03-17 18:00 to 03-18 05:00");
    expect(spanOf("at 1", "2026-03-18T01:30")).toBe("03-18 00:30 to 03-18 01:30");
  });

  it("takes the latest date that has come", () => {
    expect(findTimePhrase("on 3 May", at(NOW))?.span.fromMs).toBe(at("2025-05-03T00:00"));
    expect(findTimePhrase("on 29 Feb", at(NOW))?.span.fromMs).toBe(at("2024-02-29T00:00"));
  });
});

describe("findTimePhrase", () => {
  it.each([
    ["America/New_York", "2026-03-09T10:00", 23],
    ["Europe/Berlin", "2026-10-26T10:00", 25],
    ["Australia/Lord_Howe", "2026-04-06T10:00", 24.5],
  ])("follows the clock change in %s", (zone, now, hours) => {
    vi.stubEnv("TZ", zone);
    const { fromMs, toMs } = findTimePhrase("yesterday", at(now))!.span;
    expect((toMs - fromMs) / 3_600_000).toBe(hours);
    expect(spanOf("yesterday afternoon", now)).toMatch(/12:00 to .* 18:00/);
  });

  it.each([
    ["What did I eat yesterday at noon?", "yesterday at noon", "What did I eat?"],
    ["Yesterday, who came at 3 pm?", "Yesterday at 3 pm", "who came?"],
    ["Who rang  about an hour ago about the van?", "about an hour ago", "Who rang about the van?"],
  ])("cuts the phrase out of %j", (text, phrase, rest) =>
    expect(findTimePhrase(text, at(NOW))).toMatchObject({ phrase, rest }),
  );

  it.each(
    `the second drawer|May I|3 apples|sun|sat|march|now|last time|morning coffee|Good morning|About 3|Around 3
    |I looked at 3 apples|between 2 and 4 people|after 10 minutes|at the last minute|in the morning paper|those 3 may fit
    |on 31 February|at 25:00|tomorrow at 3 pm|next Monday|on Mondays|the last 10 minutes of the film|look at one|昨天|`
      .split("|")
      .map((text) => text.trim()),
  )("finds nothing in %j", (text) => expect(findTimePhrase(text, at(NOW))).toBeUndefined());

  it("gives an ordered span for any jumble of time words", () => {
    const words = `before after since until at around between and from to last this the night morning evening
      yesterday today Monday noon midnight 0 2 12 11:30 pm am hours days ago half March week in`.split(/\s+/);
    const text = fc.array(fc.constantFrom(...words), { maxLength: 7 }).map((list) => list.join(" "));
    fc.assert(
      fc.property(text, fc.integer({ min: 0, max: 23 }), (text, hour) => {
        const span = findTimePhrase(text, new Date(2026, 2, 18, hour).getTime())?.span;
        return !span || span.fromMs <= span.toMs;
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe("amounts", () => {
  it.each([
    ["About 20 minutes", 1200],
    ["Half an hour", 1800],
    ["two and a half hours", 9000],
    ["a quarter of an hour", 900],
    ["1 h 5 min", 3900],
    ["1h30min", 5400],
    ["1.5 hours", 5400],
    ["10-20 seconds", 15],
    ["forty-five seconds", 45],
    ["20 minutes ago", undefined],
    ["a second cup", undefined],
    ["3 hats", undefined],
  ])("reads the length of %j", (text, seconds) => expect(durationIn(text)).toBe(seconds && seconds * 1000));

  it.each([
    ["Twice", 2],
    ["3 times", 3],
    ["Three.", 3],
    ["Only once", 1],
    ["sixteen times", 16],
    ["Never", 0],
    ["The red one", undefined],
    ["3 minutes", undefined],
  ])("reads the count of %j", (text, count) => expect(countIn(text)).toBe(count));

  it.each([
    [0, "0 s"],
    [40, "40 s"],
    [59.7, "1 min"],
    [90, "1 min 30 s"],
    [3599.8, "1 h"],
    [3900, "1 h 5 min"],
    [180_000, "2 d 2 h"],
  ])("says %d s", (seconds, said) => expect(sayDuration(seconds * 1000)).toBe(said));
});
