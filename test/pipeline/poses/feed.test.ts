import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { composed, inversePose } from "../../../operators/locate/conventions.ts";
import { range } from "../../../operators/maths.ts";
import { PoseFeed } from "../../../pipeline/poses/feed.ts";
import { LENS } from "../../support/room.ts";
import { depthPng, matrixOf } from "../../support/walk-folders.ts";
import {
  depthAgreement,
  expectPose,
  INTRINSICS,
  plainDepth,
  plainPose,
  settingsOf,
  VIEWS,
  viewAt,
} from "./harness.ts";

const START_S = 1_800_000_000;
const { pose: POSE, depth: DEPTH } = VIEWS[0].viewpoint;
const AS_BODY = { positionM: [0, 0, 0], orientation: [0.5, -0.5, 0.5, 0.5] };
const HEADER = { stamp: { sec: START_S, nanosec: 0 }, frame_id: "odom" };

const at = (xM, yawDeg = 0) => ({
  positionM: [xM, 0, 0],
  orientation: [0, 0, Math.sin((yawDeg * Math.PI) / 360), Math.cos((yawDeg * Math.PI) / 360)],
});
const rosPose = ({ positionM: [x, y, z], orientation: q }) => ({
  position: { x, y, z },
  orientation: { x: q[0], y: q[1], z: q[2], w: q[3] },
});

/** Its clock stands 2 s after the recording's start, so that nothing is waited for. */
function feedOf(settings = {}) {
  const [refusals, warnings, clock] = [[], [], { afterS: 2 }];
  const listener = {
    refused: (topic, cause) => refusals.push(`${topic}: ${cause}`),
    warned: (text) => warnings.push(text),
  };
  const feed = new PoseFeed("cam0", settingsOf(settings), listener, () => (START_S + clock.afterS) * 1e6);
  const source = feed.sourceFor({
    wallUsOf: (timeUs) => START_S * 1e6 + timeUs,
    size: () => ({ width: 96, height: 64 }),
  });
  const send = (topic, message) =>
    feed.receive(
      topic,
      Buffer.isBuffer(message)
        ? message
        : Buffer.from(typeof message === "string" ? message : JSON.stringify(message)),
    );
  const pose = (afterS, value, rest = {}) => send("pose", plainPose(START_S + afterS, value, rest));
  return { ...source, send, pose, refusals, warnings, clock };
}

function cdrImage(format, data) {
  const sized = (bytes) => {
    const field = Buffer.alloc(4 + 4 * Math.ceil(bytes.length / 4));
    field.writeUInt32LE(bytes.length);
    bytes.copy(field, 4);
    return field;
  };
  const start = Buffer.from(Uint32Array.of(0x100, START_S, 0).buffer);
  return Buffer.concat([
    start,
    sized(Buffer.from("camera\0")),
    sized(Buffer.from(`${format}\0`)),
    sized(data),
  ]);
}

describe("pose messages", () => {
  const stamped = { header: HEADER, pose: rosPose(composed(POSE, AS_BODY)) };
  const odometry = (pose, child) => ({
    header: HEADER,
    child_frame_id: child,
    pose: { pose, covariance: [0] },
    twist: { x: 7 },
  });
  it.each([
    ["plain", plainPose(START_S, POSE), "map"],
    [
      "an ISO stamp and a frame",
      plainPose(new Date(START_S * 1000).toISOString(), POSE, { frame: "lab" }),
      "lab",
    ],
    ["a matrix", { stamp: START_S, matrix: matrixOf(POSE) }, "map"],
    ["PoseStamped", stamped, "odom"],
    ["PoseStamped in a string", JSON.stringify(JSON.stringify(stamped)), "odom"],
    ["PoseStamped in a std_msgs/String", { data: JSON.stringify(stamped) }, "odom"],
    [
      "Odometry with a NaN",
      JSON.stringify(odometry(stamped.pose, "base_link")).replace('"x":7', '"x":NaN'),
      "odom",
    ],
    ["Odometry of an optical frame", odometry(rosPose(POSE), "camera_optical_frame"), "odom"],
  ])("reads %s", async (_, message, frame) => {
    const feed = feedOf();
    feed.send("pose", message);
    const viewpoint = await feed.viewpointAt(0);
    expectPose(viewpoint.pose, POSE);
    expect([viewpoint.frame, viewpoint.up, feed.refusals]).toEqual([frame, "z", []]);
    expect(feed.warnings).toEqual([expect.stringMatching(/only where the camera stood and looked/)]);
  });

  it("places a mounted camera on the body, and allows for its delay", () => {
    const mount = at(0.3, 90);
    const feed = feedOf({ mount: { cam0: [...mount.positionM, ...mount.orientation] }, cameraDelayMs: 300 });
    feed.send("pose", {
      header: HEADER,
      pose: rosPose(composed(composed(POSE, AS_BODY), inversePose(mount))),
    });
    expectPose(feed.poseAt(300_000), POSE);
  });

  it.each([
    [/position: expected three finite/, `{"position": [NaN, 0, 0], "orientation": [0, 0, 0, 1]}`],
    [/length is not 1/, { position: [0, 0, 0], orientation: [0, 0, 0, 0] }],
    [/not rigid/, { matrix: [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0] }],
    [/unknown key "time"/, { time: START_S, matrix: matrixOf(POSE) }],
    [/62.00 s behind/, plainPose(START_S - 60, POSE)],
    [/ahead of this machine's clock; stamps are in seconds/, plainPose(START_S * 1000, POSE)],
    [/set json: true/, Buffer.from([0, 1, 0, 0, 5])],
    [/not valid JSON/, "{"],
  ])("refuses with %s", (cause, message) => {
    const feed = feedOf();
    feed.send("pose", message);
    expect([feed.refusals, feed.poseAt(0), feed.poseAt(2e6)]).toEqual([
      [expect.stringMatching(cause)],
      undefined,
      undefined,
    ]);
  });
});

describe("matching by time", () => {
  it("interpolates the same whatever the order and the repeats", () => {
    const steps = [...range(0, 6), 2, 3];
    const check = (order) => {
      const feed = feedOf();
      for (const step of order) feed.pose(step / 10, at(step / 10, 170 + 5 * step));
      expectPose(feed.poseAt(225_000), at(0.225, 181.25));
      expect(feed.refusals).toEqual([]);
    };
    fc.assert(fc.property(fc.shuffledSubarray(steps, { minLength: steps.length }), check), {
      seed: 1,
      numRuns: 20,
    });
  });

  it("takes the short way between a quaternion and its negative", () => {
    const feed = feedOf();
    feed.pose(0, at(0, 0));
    feed.pose(0.2, at(0, 380));
    expectPose(feed.poseAt(100_000), at(0, 10));
  });

  it.each([
    ["a long gap", 0.25, at(0), {}],
    ["a jump", 0.1, at(2), {}],
    ["a sudden turn", 0.1, at(0, 120), {}],
    ["a change of frame", 0.1, at(0), { frame: "other" }],
  ])("leaves a frame unposed across %s", (_, afterS, pose, rest) => {
    const feed = feedOf();
    feed.pose(0, at(0));
    feed.pose(afterS, pose, rest);
    expect(feed.poseAt(50_000)).toBeUndefined();
    expectPose(feed.poseAt(afterS * 1e6), pose);
  });

  it("does not take a fast vehicle for a jump", () => {
    const feed = feedOf();
    for (const step of range(0, 4)) feed.pose(step / 10, at(2 * step));
    expectPose(feed.poseAt(150_000), at(3));
  });

  it("keeps the first of two poses with one stamp, and forgets old ones", () => {
    const feed = feedOf();
    feed.pose(0, at(1));
    feed.pose(0, at(5));
    expectPose(feed.poseAt(0), at(1));
    expect(feed.refusals).toEqual([expect.stringMatching(/same stamp/)]);
    feed.clock.afterS = 11;
    feed.pose(11, at(1));
    expect(feed.poseAt(0)).toBeUndefined();
  });

  it("waits for a pose that is on its way", async () => {
    const feed = feedOf();
    feed.pose(1.8, at(0));
    const viewpoint = feed.viewpointAt(1_900_000);
    setTimeout(() => feed.pose(2, at(0.2)), 30);
    expectPose((await viewpoint).pose, at(0.1));
  });

  it.each([
    [3, [expect.stringMatching(/match no frame.*3.00 s behind/)]],
    [3600, [expect.stringMatching(/match no frame.*3600.00 s behind/)]],
    [-1, [expect.stringMatching(/wrong frames.*1.00 s ahead/)]],
    [0.1, []],
  ])("judges stamps that lag by %s s once", (lagS, warnings) => {
    const feed = feedOf();
    for (const tick of range(0, 150)) {
      feed.clock.afterS = tick / 10;
      feed.pose(tick / 10 - lagS, at(0));
      if (tick % 5 === 0) feed.poseAt((tick - 5) * 1e5);
    }
    expect(feed.warnings).toEqual(warnings);
  });
});

describe("depth", () => {
  const withHeader = (png, a = 0, b = 0) =>
    Buffer.concat([Buffer.from(Float32Array.of(0, a, b).buffer), png]);
  const inverse = {
    ...DEPTH,
    millimetres: DEPTH.millimetres.map((mm) => mm && Math.round(10_100_000 / mm - 1009)),
  };
  it.each([
    ["JSON", () => plainDepth(START_S, DEPTH)],
    ["a bare PNG", () => depthPng(DEPTH)],
    [
      "CompressedImage JSON",
      async () => ({ header: HEADER, format: "png", data: [...(await depthPng(DEPTH))] }),
    ],
    [
      "binary compressedDepth",
      async () => cdrImage("16UC1; compressedDepth png", withHeader(await depthPng(DEPTH))),
    ],
    [
      "float compressedDepth",
      async () => cdrImage("32FC1; compressedDepth", withHeader(await depthPng(inverse), 10_100, -1009)),
    ],
  ])("reads %s", async (_, message) => {
    const feed = feedOf();
    feed.clock.afterS = 0;
    feed.send("intrinsics", {
      width: 192,
      height: 128,
      k: [153.6, 0, 95.5, 0, 153.6, 63.5, 0, 0, 1],
      p: Array(12).fill(0),
    });
    feed.pose(0, POSE);
    feed.send("depth", await message());
    const { depth, lens } = await feed.viewpointAt(0);
    expect(depthAgreement(DEPTH, depth)).toBe(1);
    for (const key of Object.keys(LENS)) expect(lens[key]).toBeCloseTo(LENS[key]);
  });

  it("warps an image of another moment, but not across a jump", async () => {
    for (const [step, isWarped] of [
      [1, true],
      [4, false],
    ]) {
      const feed = feedOf({ intrinsics: [76.8, 76.8, 47.5, 31.5, 96, 64] });
      feed.pose(0, POSE);
      feed.pose(0.15, VIEWS[step].viewpoint.pose);
      feed.send("depth", await plainDepth(START_S + 0.15, VIEWS[step].viewpoint.depth));
      const { depth } = await feed.viewpointAt(0);
      if (isWarped) expect(depthAgreement(depth, DEPTH)).toBeGreaterThan(0.9);
      else expect(depth).toBeUndefined();
    }
  });

  const changed = (change) => async () => ({
    stamp: START_S,
    png: change(await depthPng(DEPTH)).toString("base64"),
  });
  it.each([
    [/no intrinsics/, undefined, changed((png) => png)],
    [/intrinsics are for 96×96/, { ...INTRINSICS, height: 96 }, changed((png) => png)],
    [/not the shape/, INTRINSICS, () => plainDepth(START_S, viewAt(0, 8, 8).viewpoint.depth)],
    [/16-bit/, INTRINSICS, changed((png) => png.fill(8, 24, 25))],
    [/over the limit/, INTRINSICS, changed((png) => png.fill(1, 16, 24))],
    [/^depth: /, INTRINSICS, changed((png) => png.subarray(0, 200))],
    [/not a whole/, INTRINSICS, async () => cdrImage("png", await depthPng(DEPTH)).subarray(0, 200)],
    [/without json: true/, INTRINSICS, () => ({ header: HEADER, format: "png" })],
  ])("keeps the pose and refuses with %s", async (cause, intrinsics, message) => {
    const feed = feedOf();
    if (intrinsics) feed.send("intrinsics", intrinsics);
    feed.pose(0, POSE);
    feed.send("depth", await message());
    const { pose, depth } = await feed.viewpointAt(0);
    expectPose(pose, POSE);
    expect([depth, feed.refusals]).toEqual([undefined, [expect.stringMatching(cause)]]);
  });

  it("checks the first pairs by reprojection", async () => {
    const feed = feedOf({ depthScale: 5000 });
    feed.send("intrinsics", INTRINSICS);
    for (const [place, step] of [0, 1, 2, 3, 4, 5, 4].entries()) {
      feed.clock.afterS = place + 2;
      feed.pose(place, VIEWS[step].viewpoint.pose);
      feed.send("depth", await plainDepth(START_S + place, VIEWS[step].viewpoint.depth));
      feed.poseAt(place * 1e6);
    }
    await vi.waitFor(() => expect(feed.warnings).toEqual([expect.stringMatching(/depthScale 1000/)]), 5000);
  });
});
