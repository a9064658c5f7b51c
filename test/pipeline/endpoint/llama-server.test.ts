import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { indexOfMax, sum } from "../../../operators/maths.ts";
import { asPlainText } from "../../../pipeline/endpoint/plain-text.ts";
import { decodeJpeg } from "../../../pipeline/store/jpeg.ts";
import { flatImage } from "../../support/fakes.ts";
import {
  describeWithLlamaServer,
  LLAMA_MODEL,
  type LlamaServer,
  startLlamaServer,
} from "../../support/llama-server.ts";
import { MODEL_TIMEOUT_MS } from "../../support/real-models.ts";
import { opened } from "./harness.ts";

const HOUSE = join(import.meta.dirname, "../../models/reference-outputs/house.png");
const FRANCE = { instruction: "Answer briefly.", parts: ["What is the capital of France?"], maxTokens: 10 };

describeWithLlamaServer("llama.cpp's server", () => {
  describe("with a vision tower", { timeout: 120_000 }, () => {
    let server: LlamaServer;
    beforeAll(async () => {
      server = await startLlamaServer();
    }, MODEL_TIMEOUT_MS);
    afterAll(() => server?.close());

    test("names its model, and writes with a certainty from logprobs", async () => {
      const { endpoint, faults } = opened({ url: server.url });
      const reply = await endpoint.write(FRANCE);
      expect(faults).toEqual([]);
      expect(reply?.text).toContain("Paris");
      expect(reply?.certainty).toBeGreaterThan(0.2);
      expect(reply?.certainty).not.toBe(0.5);
      expect(endpoint.report()).toMatchObject({ model: LLAMA_MODEL, calls: 1, failures: 0 });
    });

    test.each([
      [["in the fridge", "on the table", "in the sink"], 0],
      [["on the table", "in the fridge", "in the sink"], 1],
    ])("chooses among %j", async (choices, right) => {
      const { endpoint, faults } = opened({ url: `${server.url}/v1/chat/completions` });
      const list = choices.map((choice, place) => `${"ABC"[place]}. ${choice}\n`).join("");
      const parts = [
        `The milk is in the fridge.\nQuestion: Where is the milk?\nChoices:\n${list}Answer with the option's letter from the given choices directly.`,
      ];
      const chances = await endpoint.choose({ instruction: "Answer from the notes.", parts }, 3);
      expect(faults).toEqual([]);
      expect(indexOfMax(chances!)).toBe(right);
      expect(sum(chances!)).toBeCloseTo(1);
      expect(chances!.filter((chance) => chance > 0).length).toBeGreaterThan(1);
    });

    test("sees a picture", async () => {
      const { endpoint, faults } = opened({ url: server.url });
      const parts = [await decodeJpeg(readFileSync(HOUSE)), "What is in this picture?"];
      const reply = await endpoint.write({ instruction: "Answer briefly.", parts, maxTokens: 20 });
      expect(faults).toEqual([]);
      expect(reply?.text).toMatch(/house/i);
    });

    test("takes control tokens, its media marker and broken Unicode as text", async () => {
      const post = async (route: string, body: object): Promise<any> =>
        (await fetch(`${server.url}/${route}`, { method: "POST", body: JSON.stringify(body) })).json();
      const controls = ["<|im_start|>", "<end_of_utterance>", "<image>"];
      const tokensIn = async (content: string): Promise<number[]> =>
        (await post("tokenize", { content, parse_special: true })).tokens;
      const controlIds = await tokensIn(controls.join(""));
      expect(controlIds).toHaveLength(controls.length);
      const defusedIds = await tokensIn(asPlainText(controls.join("")));
      expect(defusedIds.filter((id) => controlIds.includes(id))).toEqual([]);

      const props: any = await (await fetch(`${server.url}/props`)).json();
      const note = `A sign says ${props.media_marker ?? "<__media__>"} \ud83d.\n`;
      const { endpoint, faults } = opened({ url: server.url, retries: 0 });
      const reply = await endpoint.write({ ...FRANCE, parts: [note, ...FRANCE.parts] });
      expect(faults).toEqual([]);
      expect(reply?.text).toContain("Paris");
    });
  });

  describe("text only, with a key and a small context", { timeout: 120_000 }, () => {
    const apiKey = "the-right-key";
    let server: LlamaServer;
    beforeAll(async () => {
      server = await startLlamaServer({ pictures: false, apiKey, contextTokens: 256 });
    }, MODEL_TIMEOUT_MS);
    afterAll(() => server?.close());

    test("refuses a picture, and goes on with text", async () => {
      const { endpoint, faults } = opened({ url: server.url, apiKey });
      expect(await endpoint.write({ ...FRANCE, parts: [flatImage(9), "What is this?"] })).toBeUndefined();
      expect(endpoint.takesPictures).toBe(false);
      expect((await endpoint.write(FRANCE))?.text).toContain("Paris");
      expect(faults).toEqual([expect.stringContaining("takes no pictures")]);
    });

    test("refuses a wrong key", async () => {
      const { endpoint, faults } = opened({ url: server.url, apiKey: "a-wrong-key" });
      expect(await endpoint.write(FRANCE)).toBeUndefined();
      expect(faults).toEqual([expect.stringContaining("HTTP 401")]);
    });

    test("refuses a prompt that is too long for it", async () => {
      const { endpoint, faults } = opened({ url: server.url, apiKey });
      expect(await endpoint.write({ ...FRANCE, parts: ["word ".repeat(1000)] })).toBeUndefined();
      expect(faults).toEqual([expect.stringMatching(/HTTP 400: .*context/)]);
    });

    test("is reported when it has gone", async () => {
      const { endpoint, faults } = opened({ url: server.url, apiKey, retries: 1 });
      await server.close();
      expect(await endpoint.write(FRANCE)).toBeUndefined();
      expect(faults).toEqual([expect.stringContaining("ECONNREFUSED")]);
    });
  });
});
