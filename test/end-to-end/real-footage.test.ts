import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { lookbackJson, startLookback } from "../support/cli.ts";
import { tempFolder } from "../support/fakes.ts";
import { mosquittoClient, startMosquitto } from "../support/mosquitto.ts";
import { MODEL_TIMEOUT_MS } from "../support/real-models.ts";
import { describeWithSharedData, SHARED_DATA } from "../support/shared-data.ts";

describeWithSharedData("on real footage, through mosquitto", () => {
  test("run watches a kitchen, and says where the milk is", { timeout: MODEL_TIMEOUT_MS }, async () => {
    const broker = await startMosquitto();
    onTestFinished(() => broker.close());
    const clips = ["mopping-kitchen.mp4", "milk-into-fridge.mp4"].map((name) =>
      join(SHARED_DATA, "home", name),
    );
    const mqtt = ["--mqtt", broker.url, "--device", "glasses"];
    const device = startLookback(["run", ...clips, ...mqtt, "--store", tempFolder()]);
    await device.until("stdout", /milk-into-fridge.mp4 at [5-9]/);

    for (const version of ["311", "5"]) {
      const topics = ["-t", "lookback/glasses/request/ask", "-e", "lookback/glasses/response/ask"];
      const payload = JSON.stringify({ question: "Where did I leave the milk?", deadlineMs: 18_000 });
      const { data } = JSON.parse(
        await mosquittoClient("rr", broker.port, ["-V", version, ...topics, "-m", payload]),
      );
      expect(data).toMatchObject({ found: true, answer: expect.stringMatching(/fridge|refrigerator/i) });
      expect(data.evidence[0].source.file).toBe("milk-into-fridge.mp4");
    }
    const [mop] = await lookbackJson([
      "ask",
      "What colour is the mop?",
      "--choice",
      "Red",
      "--choice",
      "Blue",
      ...mqtt,
    ]);
    expect(mop.data).toMatchObject({
      choice: 1,
      evidence: expect.arrayContaining([
        expect.objectContaining({ source: expect.objectContaining({ file: "mopping-kitchen.mp4" }) }),
      ]),
    });
    expect(await lookbackJson(["ask", "Where is the giraffe?", ...mqtt])).toMatchObject([
      { data: { found: false } },
    ]);

    device.child.kill("SIGTERM");
    expect((await device.ended).status).toBe(0);
    expect(
      await mosquittoClient("sub", broker.port, ["-t", "lookback/glasses/available", "-C", "1"]),
    ).toContain("offline");
  });
});
