import { inspect } from "node:util";
import { afterAll, beforeAll, expect, it } from "vitest";
import { InputError } from "../../../pipeline/errors.ts";
import { quadrantColours, RED } from "../../support/footage.ts";
import { RTSP_PASSWORD, type RtspCamera, startRtspCamera } from "../../support/rtsp-camera.ts";
import { drain, failureOf, next, open, take } from "./harness.ts";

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
