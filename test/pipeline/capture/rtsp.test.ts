import { inspect } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { liveCamera, type SpeechSettings } from "../../../pipeline/cameras.ts";
import { parseSource } from "../../../pipeline/capture/source.ts";
import { InputError } from "../../../pipeline/errors.ts";
import { quadrantColours, RED } from "../../support/footage.ts";
import { RTSP_PASSWORD, type RtspCamera, startRtspCamera } from "../../support/rtsp-camera.ts";
import { childPids, drain, failureOf, next, open, play, take } from "./harness.ts";

let camera: RtspCamera;
beforeAll(async () => {
  camera = await startRtspCamera();
});
afterAll(() => camera.stop());

it.each(["h264", "h265", "mjpeg", "sound-and-h264"])(
  "plays %s with symbols in the password",
  async (stream) => {
    const frames = await take(open(camera.url(stream), { maxFps: 4, maxEdgePx: 160 }), 4);
    expect(frames[3]!.image).toMatchObject({ width: 160, height: 120 });
    expect(quadrantColours(frames[3]!.image)).toEqual([RED, RED, RED, RED]);
    expect(frames[3]!.timeUs - frames[0]!.timeUs).toBeGreaterThan(740_000);
  },
);

it.each([
  ["h264", "wrong@b#c !d%", "refused the user name or password"],
  ["nowhere", RTSP_PASSWORD, "Not found"],
  ["sound", RTSP_PASSWORD, "has no video"],
])("explains a failure of /%s without the password", async (stream, password, cause) => {
  const error = await failureOf(drain(open(camera.url(stream, password))));
  expect(error).not.toBeInstanceOf(InputError);
  expect(error.message).toContain(`rtsp://127.0.0.1:${camera.port}/${stream}: `);
  expect(error.message).toContain(cause);
  expect(inspect(error)).not.toContain("b#c");
});

it("reports a camera that goes silent, and plays again once it is back", async () => {
  const capture = open(camera.url("h264"), { stallTimeoutMs: 3000 });
  await next(capture);
  camera.freeze();
  const error = await failureOf(drain(capture)).finally(camera.thaw);
  expect(error.message).toContain("stalled");
  expect(await take(open(camera.url("h264")), 1)).toHaveLength(1);
});

it("throws when the camera goes away, and when it cannot be reached", async () => {
  const doomed = await startRtspCamera();
  const capture = open(doomed.url("h264"));
  await next(capture).finally(doomed.stop);
  await expect(drain(capture)).rejects.toThrow(/stream ended|Could not (read|write)/);
  await expect(drain(open(doomed.url("h264")))).rejects.toThrow("could not connect");
});

describe("sound", () => {
  const watch = (stream: string, speech: Partial<SpeechSettings>) =>
    play((context) => liveCamera("cam1", parseSource(camera.url(stream)), context), speech);
  const until = (isTrue: () => boolean) => expect.poll(isTrue, { timeout: 30_000 }).toBe(true);
  const decoders = () => childPids().filter((pid) => pid !== camera.pid);

  it.each([{ live: false }, { live: true, enabled: false }])("is not even opened with %j", async (speech) => {
    const { seen, stop } = watch("sound-and-h264", speech);
    await until(() => seen.framesUs.length >= 3);
    expect(decoders()).toHaveLength(1);
    expect(await stop()).toMatchObject({ chunksUs: [], faults: [] });
  });

  it("is heard on the clock of the frames, and comes back by itself when it breaks off", async () => {
    const { seen, stop } = watch("sound-and-h264", { live: true });
    const isInStep = () => Math.abs(seen.chunksUs.at(-1)! - seen.framesUs.at(-1)!) < 500_000;
    await until(() => seen.chunksUs.length >= 2 && isInStep());
    process.kill(decoders().at(-1)!, "SIGKILL");
    await until(() => seen.faults.length > 0);
    const before = seen.chunksUs.length;
    await until(() => seen.chunksUs.length > before && isInStep());
    await stop();
    expect(seen.videos).toHaveLength(1);
    expect(seen.faults.map(({ message }) => message)).toEqual([expect.stringContaining("crashed")]);
    expect(decoders()).toEqual([]);
  });

  it("is no fault when the camera has none, and is not tried again", async () => {
    const { seen, stop } = watch("h264", { live: true });
    await until(() => seen.framesUs.length > 0 && decoders().length === 1);
    const before = seen.framesUs.length;
    await until(() => seen.framesUs.length > before + 7);
    expect(decoders()).toHaveLength(1);
    expect(await stop()).toMatchObject({ chunksUs: [], faults: [] });
  });

  it("names a missing decoder while the frames go on", async () => {
    vi.stubEnv("GST_PLUGIN_FEATURE_RANK", "alawdec:NONE");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { seen, stop } = watch("sound-and-h264", { live: true });
    await until(() => seen.faults.length > 0);
    const before = seen.framesUs.length;
    await until(() => seen.framesUs.length > before);
    expect((await stop()).faults[0]!.message).toMatch(/no decoder for its sound, A-Law.*plugins-good/);
  });
});
