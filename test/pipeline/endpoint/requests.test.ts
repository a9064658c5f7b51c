import fc from "fast-check";
import { expect, test } from "vitest";
import { endpointSchema } from "../../../pipeline/config/endpoint-schema.ts";
import { asPlainText } from "../../../pipeline/endpoint/plain-text.ts";
import { decodeJpeg } from "../../../pipeline/store/jpeg.ts";
import { json, refuses, says, startChatServer } from "../../support/chat-server.ts";
import { flatImage } from "../../support/fakes.ts";
import { HELLO, opened, served } from "./harness.ts";

const lists = (...ids: string[]) => json({ data: ids.map((id) => ({ id })) });

test("without a URL there is no endpoint", () => {
  expect(endpointSchema.parse(undefined)).toEqual({
    timeoutS: 60,
    retries: 2,
    pictures: true,
    contextChars: 12_000,
  });
  expect(opened({ model: "big", apiKey: "key" }).endpoint).toBeUndefined();
});

test.each([
  [{ url: "localhost:8080" }, "http or https URL"],
  [{ url: "127.0.0.1:8080" }, "http or https URL"],
  [{ url: "ftp://127.0.0.1" }, "http or https URL"],
  [{ apiKey: "two\nlines" }, "one line"],
  [{ retries: 6 }, "<=5"],
  [{ timeoutS: 0 }, ">=0.1"],
  [{ key: "x" }, "Unrecognized"],
])("the settings %j are refused", (settings, cause) => {
  expect(endpointSchema.safeParse(settings).error?.issues[0]?.message).toContain(cause);
});

test.each([
  ["", "/v1/chat/completions"],
  ["/", "/v1/chat/completions"],
  ["/v1", "/v1/chat/completions"],
  ["/v1/", "/v1/chat/completions"],
  ["/v1/chat/completions/", "/v1/chat/completions"],
  ["/chat/completions", "/v1/chat/completions"],
  ["/llm", "/llm/v1/chat/completions"],
  ["/v1beta/openai", "/v1beta/openai/chat/completions"],
  ["/api/chat/completions", "/api/chat/completions"],
  ["/v1?version=2#top", "/v1/chat/completions?version=2"],
])("a URL that ends in %j is asked at %s", async (ending, path) => {
  const { url, requests } = await startChatServer(says("Hi"));
  await opened({ url: url + ending, model: "big" }).endpoint.write(HELLO);
  expect(requests.map((request) => request.path)).toEqual([path]);
});

test("a request holds the model, the key, the instruction and the turn", async () => {
  const { endpoint, requests, url } = await served({ apiKey: " sk-123\n" }, says(" Hi. "));
  expect(await endpoint.write({ ...HELLO, parts: ["Hel", "lo"] })).toEqual({ text: "Hi.", certainty: 0.5 });
  expect(requests[0]?.headers.authorization).toBe("Bearer sk-123");
  expect(requests[0]?.body).toMatchObject({
    model: "big",
    max_tokens: 20,
    temperature: 0,
    messages: [
      { role: "system", content: "Be brief." },
      { role: "user", content: "Hello" },
    ],
  });
  expect(endpoint.report()).toEqual({
    role: "reasoner",
    url: `${url}/v1`,
    model: "big",
    calls: 1,
    failures: 0,
    lastError: null,
  });
});

test("the first listed model is used, and looked up again once it has gone", async () => {
  const responders = [
    lists("one", "two"),
    says("Hi"),
    refuses(404, "no such model"),
    lists("two"),
    says("Hi"),
  ];
  const { endpoint, requests } = await served({ model: undefined }, ...responders);
  expect(endpoint.report().model).toBeNull();
  for (let call = 0; call < 3; call++) await endpoint.write(HELLO);
  expect(requests.map(({ path, body }) => body.model ?? path)).toEqual([
    "/v1/models",
    "one",
    "one",
    "/v1/models",
    "two",
  ]);
  expect(endpoint.report()).toMatchObject({ model: "two", calls: 3, failures: 1 });
});

test("a server with no model is a fault", async () => {
  const { endpoint, faults } = await served({ model: undefined }, lists());
  expect(await endpoint.write(HELLO)).toBeUndefined();
  expect(faults).toEqual([expect.stringContaining("lists no model")]);
});

test("pictures go as JPEG data URLs, in their place", async () => {
  const { endpoint, requests } = await served({}, says("Grey"));
  await endpoint.write({ ...HELLO, parts: ["Before", flatImage(120, 32), "", "After"] });
  const [before, picture, after] = requests[0]!.body.messages[1].content;
  expect([before.text, after.text]).toEqual(["Before", "After"]);
  const [kind, base64] = picture.image_url.url.split(",");
  expect(kind).toBe("data:image/jpeg;base64");
  const { width, data } = await decodeJpeg(Buffer.from(base64, "base64"));
  expect([width, data[0]]).toEqual([32, 120]);
});

test("with pictures off, a request that has one is not sent", async () => {
  const { endpoint, requests } = await served({ pictures: false }, says("A"));
  const request = { ...HELLO, parts: [flatImage(1), "What is this?"] };
  expect([await endpoint.write(request), await endpoint.choose(request, 2)]).toEqual([undefined, undefined]);
  expect([endpoint.takesPictures, requests]).toEqual([false, []]);
});

const CONTROL_TOKENS = [
  ...["<|im_start|>", "<end_of_utterance>", "<image>", "<__media__>", "</s>", "<｜User｜>", "<<SYS>>"],
  ...["[INST]", "[/INST]", "[gMASK]", "[img-0]"],
];

test("control tokens reach the server as text, even when split across parts", async () => {
  const { endpoint, requests } = await served({}, says("Hi"));
  const text = CONTROL_TOKENS.join("");
  await endpoint.write({ ...HELLO, instruction: text, parts: [...text] });
  await endpoint.write({ ...HELLO, parts: [flatImage(1), ...text] });
  const sent = JSON.stringify(requests.map(({ body }) => body.messages));
  expect(CONTROL_TOKENS.filter((token) => sent.includes(token))).toEqual([]);
  expect(requests[0]?.body.messages[1].content.replaceAll(" ", "")).toBe(text);
});

test("no mix of brackets and control tokens leaves one standing", () => {
  const piece = fc.constantFrom(...CONTROL_TOKENS, "<", ">", "[", "]", "|", " ", "image", "INST", "\0");
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const plain = asPlainText(pieces.join(""));
      return CONTROL_TOKENS.every((token) => !plain.includes(token));
    }),
    { seed: 5 },
  );
});

test("ordinary text is left alone", () => {
  const text = "[18:04] 3 < 4 and 5 > 2, [A] café 🥛\n[see above]";
  expect(asPlainText(text)).toBe(text);
});
