import { join } from "node:path";
import { pino } from "pino";
import { concatMap, firstValueFrom, skip, take } from "rxjs";
import { expect, it, onTestFinished } from "vitest";
import { range } from "../../../operators/maths.ts";
import { fileCamera, liveCamera } from "../../../pipeline/cameras.ts";
import { PoseInbox } from "../../../pipeline/mqtt/pose-inbox.ts";
import { topicsOf } from "../../../pipeline/mqtt/topics.ts";
import { tempFolder } from "../../support/fakes.ts";
import { makeVideo } from "../../support/footage.ts";
import { INTRINSICS, plainDepth, plainPose, settingsOf, VIEWS } from "../poses/harness.ts";
import { device, embedded, observer, ROOT, until } from "./harness.ts";

const { pose: POSE, depth: DEPTH } = VIEWS[0].viewpoint;

async function setUp(before = async (_send) => {}, playback = undefined) {
  const { url } = await embedded();
  const sender = await observer(url);
  const send = (topic, message, retain = false) =>
    sender.connection.publish({ topic: `${ROOT}/camera/${topic}`, payload: JSON.stringify(message), retain });
  await before(send);
  const logs = [];
  const log = pino({}, { write: (line) => void logs.push(JSON.parse(line).msg) });
  const poses = new PoseInbox(["cam0"], settingsOf(), topicsOf("lookback", "default"), log);
  await device(url, { poses, playback });
  return { sender, send, poses, logs };
}

/** The viewpoint of a camera's third frame, and when that frame arrived. */
function thirdViewpoint(makeCamera, poses) {
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const camera = makeCamera({
    settings: { maxFps: 10, maxEdgePx: 96, stallTimeoutS: 10 },
    speech: { enabled: false, live: false },
    stop: stopping.signal,
    onFault: () => {},
    onWarning: () => {},
    poseFeeds: poses.feeds,
  });
  const watch = (recording) =>
    recording
      .frames(async () => {})
      .pipe(
        skip(2),
        take(1),
        concatMap(async ({ timeUs }) => ({
          timeUs,
          arrivedMs: Date.now(),
          viewpoint: await recording.poses.viewpointAt(timeUs),
        })),
      );
  return firstValueFrom(camera(watch, undefined));
}

it("poses a file's frames by the published start, with retained intrinsics", async () => {
  const path = join(tempFolder(), "clip.mp4");
  await makeVideo(path, { width: 96, height: 64, seconds: 1 });
  const startMs = Date.now();
  const { sender, send, poses } = await setUp((early) => early("cam0/intrinsics", INTRINSICS, true), {
    camera: "cam0",
    startMs,
  });
  await until(() => expect(sender.json("camera/cam0/started")).toHaveLength(1));
  const [{ stamp }] = sender.json("camera/cam0/started");
  for (const step of range(0, 6)) {
    await send("cam0/pose", plainPose(stamp + step * 0.15, { ...POSE, positionM: [step * 0.15, 0, 1] }));
    await send("cam0/depth", await plainDepth(stamp + step * 0.15, DEPTH));
  }
  const { timeUs, viewpoint } = await thirdViewpoint(
    (context) => fileCamera("cam0", [path], { startMs, realTime: true }, context),
    poses,
  );
  expect(viewpoint.pose.positionM[0]).toBeCloseTo(timeUs / 1e6, 3);
  expect(viewpoint.depth).toMatchObject({ width: 96, height: 64 });
});

it("poses a live camera's frames by the wall clock", async () => {
  const { send, poses } = await setUp();
  const beganMs = Date.now();
  // Each pose's x is its own time. They lead the clock a little, so that a busy machine leaves no gap.
  let sentMs = 0;
  const sending = setInterval(() => {
    for (; sentMs < Date.now() - beganMs + 200; sentMs += 100)
      void send(
        "cam0/pose",
        plainPose((beganMs + sentMs) / 1000, { ...POSE, positionM: [sentMs / 1000, 0, 1] }),
      ).catch(() => {});
  }, 50);
  onTestFinished(() => clearInterval(sending));
  const source = { kind: "pipeline", description: "videotestsrc is-live=true" };
  const { arrivedMs, viewpoint } = await thirdViewpoint(
    (context) => liveCamera("cam0", source, context),
    poses,
  );
  const delayS = (arrivedMs - beganMs) / 1000 - viewpoint.pose.positionM[0];
  expect(delayS).toBeGreaterThan(-0.05);
  expect(delayS).toBeLessThan(1);
});

it("ignores a retained pose, and tells the sender of refusals without repeating itself", async () => {
  const stamp = Date.now() / 1000;
  const { sender, send, poses, logs } = await setUp((early) =>
    early("cam0/pose", plainPose(stamp, POSE), true),
  );
  for (const _ of range(0, 5)) await send("cam0/pose", { position: [0, 0, 0] });
  await send("cam7/pose", plainPose(stamp, POSE));
  await until(() =>
    expect(sender.json("camera/cam7/error")).toMatchObject([
      { error: "there is no such camera; there is cam0" },
    ]),
  );
  expect(sender.json("camera/cam0/error")).toEqual([
    { topic: "pose", error: "expected either position and orientation, or matrix", refused: 1 },
  ]);
  expect(logs).toHaveLength(2);
  const source = poses.feeds.get("cam0").sourceFor({ wallUsOf: () => stamp * 1e6, size: () => undefined });
  expect(source.poseAt(0)).toBeUndefined();
});
