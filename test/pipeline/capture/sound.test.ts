import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import type { SoundChunk } from "../../../operators/hear/sound.ts";
import { type CameraContext, fileCamera, microphoneCamera } from "../../../pipeline/cameras.ts";
import { captureSound, probeFile } from "../../../pipeline/capture/capture.ts";
import { planSound } from "../../../pipeline/capture/plan.ts";
import { parseMicrophone } from "../../../pipeline/capture/source.ts";
import { InputError } from "../../../pipeline/errors.ts";
import { makeSpeech, makeVideo, render } from "../../support/footage.ts";
import { RATE, soundOf } from "../../support/speech.ts";
import { childPids, drain, drainSound, failureOf, open, options, play, scratch } from "./harness.ts";

const file = scratch();
const WORDS = [{ text: "I left my keys in the drawer", atS: 1 }];
const SMALL = { width: 32, height: 32, fps: 5 };
const wav = makeSpeech(file("words.wav"), WORDS, 4);
const talking = makeVideo(file("talking.mp4"), { ...SMALL, seconds: 4, speech: WORDS });
const mute = makeVideo(file("mute.mp4"), SMALL);

const soundIn = (path: string) => drainSound(captureSound({ kind: "file", path }, options()));
const isLoud = (value: number) => Math.abs(value) > 2000;
const ONSET_S = soundOf(WORDS).findIndex(isLoud) / RATE;
function onsetS(chunks: SoundChunk[]) {
  const { samples, timeUs } = chunks.find((chunk) => chunk.samples.some(isLoud))!;
  return timeUs / 1e6 + samples.findIndex(isLoud) / RATE;
}

afterEach(() => {
  vi.unstubAllEnvs();
  expect(childPids()).toEqual([]);
});

describe("sound in files", () => {
  it("gives a WAV's samples exactly, whatever its name, and drops nothing for a slow reader", async () => {
    const path = file(`-a "b" ! c%20 台所.wav`);
    copyFileSync(wav, path);
    const capture = captureSound({ kind: "file", path }, options());
    const first = (await capture.next()).value as SoundChunk;
    await sleep(200);
    const { chunks, durationUs } = await drainSound(capture);
    const bytes = Buffer.concat([first, ...chunks].map(({ samples }) => Buffer.from(samples.slice().buffer)));
    expect(bytes.equals(Buffer.from(soundOf(WORDS, 4).buffer))).toBe(true);
    expect([first.timeUs, durationUs]).toEqual([0, 4_000_000]);
  });

  it.each(["mp3", "flac", "ogg", "opus", "m4a", "aac", "aiff", "webm"])(
    "accepts and plays %s",
    async (type) => {
      const path = makeSpeech(file(`words.${type}`), WORDS, 4);
      await probeFile(path, { soundIsEnough: true });
      const { chunks, durationUs } = await soundIn(path);
      // Some of these formats do not record their encoder's delay.
      expect(Math.abs(onsetS(chunks) - ONSET_S)).toBeLessThan(0.1);
      expect(Math.abs(durationUs / 1e6 - 4)).toBeLessThan(0.15);
    },
  );

  it("accepts a WAV whose recorder could not go back to write its size", async () => {
    const bytes = readFileSync(wav);
    for (const at of [4, bytes.indexOf("data") + 4]) bytes.writeUInt32LE(0xffffffff, at);
    writeFileSync(file("piped.wav"), bytes);
    expect((await soundIn(file("piped.wav"))).durationUs).toBeGreaterThanOrEqual(4_000_000);
  });

  it.each(["mkv", "avi", "ts"])("keeps the words of a %s in step with its frames", async (type) => {
    const path = makeVideo(file(`talking.${type}`), { ...SMALL, seconds: 3, speech: WORDS });
    const { timesUs } = await drain(open(path));
    expect(Math.abs(onsetS((await soundIn(path)).chunks) - timesUs[0]! / 1e6 - ONSET_S)).toBeLessThan(0.1);
  });

  it.each([
    ["mkv", "matroskamux"],
    ["mp4", "mp4mux"],
    ["ts", "mpegtsmux"],
  ])("keeps the place of sound that starts late in a %s", async (type, muxer) => {
    const video =
      "videotestsrc num-buffers=15 ! video/x-raw,width=32,height=32,framerate=5/1 ! openh264enc ! h264parse";
    const sound =
      "audiotestsrc num-buffers=50 timestamp-offset=2000000000 ! audioconvert ! avenc_aac ! aacparse";
    const path = render(
      file(`late.${type}`),
      `${video} ! queue ! ${muxer} name=mux ! filesink location=output ${sound} ! queue ! mux.`,
    );
    const { timesUs } = await drain(open(path));
    expect(Math.abs(onsetS((await soundIn(path)).chunks) - timesUs[0]! / 1e6 - 2)).toBeLessThan(0.1);
  });

  it("refuses a file of sound alone when speech is not wanted, or has no decoder", async () => {
    await expect(probeFile(wav)).rejects.toThrow("has sound but no video");
    const path = makeSpeech(file("undecodable.ogg"), [], 1);
    vi.stubEnv("GST_PLUGIN_FEATURE_RANK", "vorbisdec:NONE");
    await expect(probeFile(path, { soundIsEnough: true })).rejects.toThrow(
      /no decoder for its sound, Vorbis/,
    );
  });
});

describe("a camera of files", () => {
  const files =
    (paths: string[], realTime = false) =>
    (context: CameraContext) =>
      fileCamera("cam0", paths, { startMs: 1000, realTime }, context);
  const row = (name: string, startMs: number) => ({ camera: "cam0", file: name, startMs });

  it("hears each file after its frames, and moves the clock on by sound alone", async () => {
    const seen = await play(files([talking, wav, mute])).ended;
    expect(seen).toMatchObject({
      faults: [],
      order: ["frames", "sound", "frames"],
      videos: [row("talking.mp4", 1000), row("mute.mp4", 9000)],
      tracks: [row("talking.mp4", 1000), row("words.wav", 5000)],
      utterances: [{ recording: 0 }, { recording: 1 }],
    });
    for (const { startUs } of seen.utterances) expect(Math.abs(startUs - 700_000)).toBeLessThan(300_000);
  });

  it("starts the next file after sound that long outlasts its picture, and stores nothing for a tone", async () => {
    const long = makeVideo(file("long.webm"), { ...SMALL, seconds: 1, audioSeconds: 3 });
    const seen = await play(files([long, mute])).ended;
    expect(Math.abs(seen.videos[1]!.startMs - 4000)).toBeLessThan(50);
    expect(seen).toMatchObject({ faults: [], tracks: [] });
  });

  it("hears nothing when speech is off", async () => {
    const seen = await play(files([talking]), { enabled: false }).ended;
    expect(seen).toMatchObject({ faults: [], order: ["frames"] });
  });

  it("names sound that has no decoder, and still gives every frame", async () => {
    vi.stubEnv("GST_PLUGIN_FEATURE_RANK", "avdec_aac:NONE,avdec_aac_fixed:NONE,faad:NONE,fdkaacdec:NONE");
    const { faults, framesUs } = await play(files([talking])).ended;
    expect(framesUs).toHaveLength(20);
    expect(faults).toEqual([expect.any(InputError)]);
    expect(faults[0]!.message).toMatch(/talking.mp4: there is no decoder for its sound, .*AAC.*libav/);
  });

  it("names sound that is damaged, and still gives every frame", async () => {
    const bytes = readFileSync(makeVideo(file("damaged.mkv"), { ...SMALL, speech: [] }));
    const codebooks = bytes.indexOf("\x05vorbis") + 7;
    writeFileSync(file("damaged.mkv"), bytes.fill(0xff, codebooks, codebooks + 200));
    const { faults, framesUs } = await play(files([file("damaged.mkv")])).ended;
    expect(framesUs).toHaveLength(10);
    expect(faults.map(({ message }) => message)).toEqual([expect.stringContaining("its sound is damaged")]);
  });

  it("plays sound and frames together in real time, and a stop keeps the open utterance", async () => {
    const beganAtMs = performance.now();
    const { seen, stop } = play(files([talking], true));
    await expect.poll(() => seen.chunksUs.at(-1), { timeout: 20_000 }).toBeGreaterThan(2_000_000);
    expect(performance.now() - beganAtMs).toBeGreaterThan(2250);
    expect(seen.utterances).toEqual([]);
    expect(await stop()).toMatchObject({ faults: [], utterances: [{ recording: 0 }] });
  });
});

describe("a microphone", () => {
  const microphone = (text: string) => (context: CameraContext) =>
    microphoneCamera("cam0", parseMicrophone(text), context);

  it("keeps a device's name out of the pipeline's text", () => {
    const { description, sourceProperties } = planSound(parseMicrophone("plughw:1,0 ! filesink"));
    expect(sourceProperties).toEqual({ device: "plughw:1,0 ! filesink" });
    expect(description).not.toContain("filesink");
  });

  it.each([" ", "gst:", "./talk.wav", "rtsp://me:secret@host/live"])("cannot be %j", (text) => {
    expect(() => parseMicrophone(text)).toThrow(/^the microphone must be "default", [^@]*$/);
  });

  it("plays a file by the clock, and dates its words", async () => {
    const beganAtMs = Date.now();
    const path = makeSpeech(file("short.wav"), [{ text: "Good morning", atS: 0.6 }]);
    const { faults, tracks, utterances } = await play(microphone(`gst:filesrc location=${path}`)).ended;
    expect({ faults, tracks }).toMatchObject({ faults: [], tracks: [{ camera: "cam0", file: null }] });
    expect(utterances).toHaveLength(1);
    const endMs = tracks[0]!.startMs + utterances[0]!.endUs / 1000;
    expect(endMs).toBeGreaterThan(beganAtMs + 1300);
    expect(endMs).toBeLessThan(Date.now() + 250);
  });

  it("keeps live sound for a busy reader", async () => {
    const capture = captureSound(parseMicrophone("gst:audiotestsrc is-live=true num-buffers=50"), options());
    const first = (await capture.next()).value as SoundChunk;
    await sleep(1200);
    const { chunks } = await drainSound(capture);
    expect(chunks.map(({ timeUs }) => Math.round((timeUs - first.timeUs) / 1000))).toEqual([
      250, 500, 750, 1000,
    ]);
  });

  it("connects again after a failure", async () => {
    const { seen, stop } = play(microphone("gst:audiotestsrc is-live=true ! identity error-after=20"));
    await expect.poll(() => seen.faults.length, { timeout: 20_000 }).toBe(2);
    expect((await stop()).chunksUs.length).toBeGreaterThanOrEqual(2);
  });

  it.each([
    ["gst:nosuchsrc", 'no element "nosuchsrc"'],
    ["gst:audiotestsrc ! fakesink", "must end in sound"],
    ["gst:videotestsrc", "must end in sound"],
  ])("refuses %s", async (text, cause) => {
    const error = await failureOf(play(microphone(text)).ended);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(cause);
  });
});
