import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { distanceM } from "../../operators/locate/geometry.ts";
import { remoteVerbs } from "../../pipeline/cli/remote.ts";
import { lookbackJson, startLookback } from "../support/cli.ts";
import { tempFolder } from "../support/fakes.ts";
import { MODEL_TIMEOUT_MS, testConfig } from "../support/real-models.ts";
import { describeWithSharedData, SHARED_DATA } from "../support/shared-data.ts";

const WALK = join(SHARED_DATA, "office-walk");

function partOfWalk(stems: string[]) {
  const folder = tempFolder();
  const names = readdirSync(join(WALK, "images")).sort();
  const poses = readFileSync(join(WALK, "poses.txt"), "utf8").split("\n");
  for (const [part, ending] of Object.entries({ images: "jpg", depth: "png" })) {
    mkdirSync(join(folder, part));
    for (const stem of stems)
      symlinkSync(join(WALK, part, `${stem}.${ending}`), join(folder, part, `${stem}.${ending}`));
  }
  symlinkSync(join(WALK, "K.txt"), join(folder, "K.txt"));
  writeFileSync(
    join(folder, "poses.txt"),
    stems.map((stem) => poses[names.indexOf(`${stem}.jpg`)]).join("\n"),
  );
  return folder;
}

describeWithSharedData("on a real walk with depth", () => {
  test("run maps a sofa, and says over MQTT where it is", { timeout: MODEL_TIMEOUT_MS }, async () => {
    const store = ["--store", tempFolder()];
    const env = { LOOKBACK_STREAM_ENABLED: "false", LOOKBACK_TEXT_ENABLED: "false" };
    const device = startLookback(["run", partOfWalk(["00211", "00353"]), "--mqtt-port", "0", ...store], env);
    const [url] = await device.until("stderr", /mqtt:\/\/[\w.]+:\d+/);
    await device.until("stdout", /Detected: .*couch/);
    await using verbs = await remoteVerbs(testConfig(), url);
    const deadlineMs = 120_000;

    const sofa = await verbs.where({ object: "sofa", deadlineMs });
    expect(distanceM(sofa.positionM, [1.5, -1.1, -0.8])).toBeLessThan(0.7);
    const { objects } = await verbs.nearby({ limit: 5, positionM: sofa.positionM, radiusM: 0.1 });
    expect(objects).toMatchObject([{ label: "couch" }]);
    const giraffe = await verbs.explore({ deadlineMs, question: "Where is the giraffe?" });
    expect(giraffe).toMatchObject({ found: false, next: { frame: "map" } });

    const file = join(tempFolder(), "map.png");
    const [{ width }] = await lookbackJson(["map", file, ...store]);
    expect(await sharp(file).metadata()).toMatchObject({ format: "png", width });
  });
});
