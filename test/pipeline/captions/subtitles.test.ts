import { expect, test } from "vitest";
import { read, rows, srt } from "./harness.ts";

const CUES = [
  [1000, 3500, "Ana: I put the café keys\nin the “blue” bowl."],
  [4250, 6000, "Bo: How many?"],
  [6500, 7000, "42"],
  [70_000, 72_000, "Zoë left at 9:30."],
] as const;
const CLEAN = srt(...CUES);
const utf16 = (text: string) => Buffer.from(text, "utf16le");

test("SRT is speech, with speakers, cut at a long pause", () => {
  expect(read(CLEAN).clips.map(({ startMs, endMs, lines }) => [startMs, endMs, lines[0]!.kind])).toEqual([
    [1000, 7000, "speech"],
    [70_000, 72_000, "speech"],
  ]);
  expect(rows(CLEAN)).toEqual([
    [1000, 3500, "Ana", "I put the café keys in the “blue” bowl."],
    [4250, 6000, "Bo", "How many?"],
    [6500, 7000, null, "42"],
    [70_000, 72_000, null, "Zoë left at 9:30."],
  ]);
});

test.each([
  ["a byte-order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["CR CR LF", CLEAN.replaceAll("\n", "\r\r\n")],
  ["UTF-16", utf16(`\ufeff${CLEAN}`)],
  ["UTF-16 with no mark", utf16(CLEAN)],
  ["big-endian UTF-16 with no mark", utf16(CLEAN).swap16()],
  ["Windows-1252", Buffer.from(CLEAN.replace("“", "\x93").replace("”", "\x94"), "latin1")],
  ["decomposed accents", CLEAN.normalize("NFD")],
  ["dots", CLEAN.replace(/,(\d{3})/g, ".$1")],
  ["no hours", CLEAN.replace(/00:(\d\d:\d\d,)/g, "$1")],
  ["short fractions", CLEAN.replaceAll(",000", "").replaceAll(",500", ",5").replace(",250", ",25")],
  ["no numbers", CLEAN.replace(/^\d\n/gm, "")],
  ["some numbers", CLEAN.replace(/^[24]\n/gm, "")],
  ["numbers beside the times", CLEAN.replace(/^(\d)\n/gm, "$1 ")],
  ["no blank lines", CLEAN.replaceAll("\n\n", "\n")],
  ["double spacing", CLEAN.replaceAll("\n", " \n\n")],
  ["tight arrows", CLEAN.replaceAll(" --> ", "-->")],
  ["a word processor's arrows", CLEAN.replaceAll("-->", "—>")],
  ["positions", CLEAN.replace(/(--> \S+)/g, "$1 X1:40 X2:600")],
  ["unsorted and repeated cues", srt(CUES[3], CUES[1], CUES[0], CUES[2], CUES[1])],
  ["an empty cue", srt(...CUES, [80_000, 81_000, ""], [82_000, 83_000, "<i></i>"])],
  [
    "styling",
    CLEAN.replace("Bo: How many?", '{\\an8}<font color="red">Bo:</font> <I>How</I>&nbsp;many&#63;'),
  ],
  ["entities", CLEAN.replace("é", "&eacute;").replace("“", "&ldquo;").replace("”", "&#x201D;")],
  ["terminal colours", CLEAN.replace("many", "\x1b[31mmany\x1b[0m")],
  ["a DOS end of file", `${CLEAN}\x1a`],
  [
    "WebVTT",
    `WEBVTT - kitchen\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nREGION\nid:low\n\nNOTE by Ana\n\nopening
00:01.000 --> 00:03.500 align:start line:0%\n<v.loud Ana>I put the <c.red>café</c> keys\nin the “blue” bowl.</v>\n
NOTE\nnot said\n\n2\n00:04.250 --> 00:06.000\n<v Bo>How <00:05.000>many?\n\n00:06.500 --> 00:07.000\n42\n
the last cue\n00:01:10.000 --> 00:01:12.000\nZoë left at 9:30.`,
  ],
])("%s changes nothing", (_, content) => {
  const { clips, digest } = read(CLEAN);
  expect(read(content)).toMatchObject({ clips, digest });
});

test.each([
  ["- Tea?\n- Yes.", [null, "Tea?"], [null, "Yes."]],
  [">> DR. LEE: Sit.\nAna de Souza: No.", ["DR. LEE", "Sit."], ["Ana de Souza", "No."]],
  ["<v Ana>Tea?</v> <v Bo>Yes.</v>", ["Ana", "Tea?"], ["Bo", "Yes."]],
  ["Speaker 2:\nHello", ["Speaker 2", "Hello"]],
  ["小明：钥匙在桌上", ["小明", "钥匙在桌上"]],
  ["Ольга: ключи на столе", ["Ольга", "ключи на столе"]],
  ["\u200fليلى: المفتاح هنا", ["ليلى", "المفتاح هنا"]],
  ["<ruby>鍵<rt>かぎ</rt></ruby>です", [null, "鍵です"]],
  ["Here is the plan: we wait", [null, "Here is the plan: we wait"]],
  ["We went to\nParis: it rained", [null, "We went to Paris: it rained"]],
  ["At 9:30 see Https://x", [null, "At 9:30 see Https://x"]],
  ["-5 is < 3 &amp; &lt;i&gt; > 2, R&B", [null, "-5 is < 3 & <i> > 2, R&B"]],
  ["left --> right\n9:30 -> 10:00", [null, "left --> right 9:30 -> 10:00"]],
])("the turns of %j", (text, ...turns) => {
  expect(rows(srt([0, 1000, text])).map((row) => row.slice(2))).toEqual(turns);
});

test("as captions, a label is part of the text", () => {
  expect(read(srt([0, 1000, "Kitchen: I wash up."]), { kind: "caption" }).clips[0]!.lines).toEqual([
    { kind: "caption", startMs: 0, endMs: 1000, speaker: null, text: "Kitchen: I wash up." },
  ]);
});

test("rows that scroll or grow are kept once, and words said twice are kept twice", () => {
  const clean = rows(srt([0, 2000, "I put the milk"], [2000, 4000, "in the door"], [4000, 6000, "today"]));
  const scrolling = srt(
    [0, 1990, " \nI<00:00:00.500><c> put the milk</c>"],
    [1990, 2000, "I put the milk\n "],
    [2000, 3990, "I put the milk\nin the door"],
    [3990, 4000, "in the door"],
    [4000, 6000, "in the door\ntoday"],
  );
  const growing = srt(
    [0, 500, "I put"],
    [500, 2000, "I put the milk"],
    [2000, 3000, "I put the milk\nin"],
    [3000, 4000, "I put the milk\nin the door"],
    [4000, 6000, "in the door\ntoday"],
  );
  expect(rows(scrolling)).toEqual(clean);
  expect(rows(growing)).toEqual(clean);
  expect(rows(srt([0, 500, "No"], [500, 1000, "No"], [1000, 2000, "No way"]))).toHaveLength(3);
});

test.each([
  [CLEAN.replace("00:00:04,250", "00:00:0x,250"), /captions.txt: line 7: expected times.*0x,250/],
  [CLEAN.replace("00:00:04,250", "00:61:04,250"), /line 7: expected times/],
  [CLEAN.replace("04,250 --> 00:00:06,000", "04,250"), /line 7: expected times/],
  [CLEAN.replace("04,250 -->", "04,250"), /line 7: expected times/],
  [CLEAN.replace(/00:00:04.*\n/, ""), /line 7: expected times.*How many/],
  [CLEAN.replace(/00:00:01.*/, "soon"), /line 2: expected times.*soon/],
  [CLEAN.replace("00:00:06,000", "00:00:02,000"), /line 7: the cue ends at 00:00:02,000, before/],
  [`${CLEAN}\n5\n00:01:2`, /line 19: expected times/],
  ["WEBVTT\n\n00:01.000 --> 00:02.000\nHi\n\nsoon --> later\nBye", /line 6: expected times/],
  ["WEBVTT\n\nsoon --> later\nHi\n\n00:01.000 --> 00:02.000\nBye", /line 3: expected times/],
  [
    Buffer.from(srt([0, 1, "\xea\xeb\xfe\xf7\xe8 \xed\xe0 \xf1\xf2\xee\xeb\xe5"]), "latin1"),
    /line 3: .*UTF-8/,
  ],
  [Buffer.concat([Buffer.from(CLEAN), Buffer.of(0xc3)]), /line 17: .*save it as UTF-8/],
  ["Dear diary", /line 1: expected captions/],
  ["WEBVTT\n", /holds no captions/],
])("fault %# is named", (content, message) => {
  expect(() => read(content)).toThrow(message);
});
