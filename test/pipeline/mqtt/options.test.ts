import { expect, it } from "vitest";
import { InputError } from "../../../pipeline/errors.ts";
import { brokerAddressOf, checkedTopics } from "../../../pipeline/mqtt/options.ts";
import { isReplyTarget, topicNameSchema } from "../../../pipeline/mqtt/topics.ts";

it.each([
  ["mqtt://hub", { url: "mqtt://hub:1883", username: undefined, password: undefined }],
  ["MQTTS://me@hub/", { url: "mqtts://hub:8883", username: "me", password: undefined }],
  ["wss://hub/mqtt?token=secret", { url: "wss://hub:443", path: "/mqtt?token=secret" }],
  ["mqtt://me:a@b#c !d%:/@[::1]:9", { url: "mqtt://[::1]:9", username: "me", password: "a@b#c !d%:/" }],
  ["mqtt://m%40e:a%23b@hub", { username: "m@e", password: "a#b" }],
])("reads %s", (url, expected) => {
  expect(brokerAddressOf({ url })).toMatchObject(expected);
});

it("prefers credentials given beside the URL, and needs a name with a password", () => {
  expect(brokerAddressOf({ url: "mqtt://me:old@hub", password: "new" })).toMatchObject({
    username: "me",
    password: "new",
  });
  expect(() => brokerAddressOf({ url: "mqtt://hub", password: "new" })).toThrow("needs a user name");
});

it.each([
  "",
  "hub:1883",
  "http://me:secret@hub",
  "mqtt://",
  "mqtt://me:secret",
  "mqtt://me:secret@",
  "mqtt://hub:99999",
])("refuses the URL %j without quoting it", (url) => {
  expect(() => brokerAddressOf({ url })).toThrow(
    new InputError("MQTT URL: expected mqtt://HOST[:PORT], or the same with mqtts, ws or wss"),
  );
});

it.each(["", "a/b", "a+", "#", "a\0", "a\n", "n".repeat(65)])("refuses the name %j", (name) => {
  expect(topicNameSchema.safeParse(name).success).toBe(false);
});

it("checks the base topic and the device", () => {
  const options = { url: "", protocolVersion: "auto", baseTopic: "home/memory", device: "Küche 1" } as const;
  expect(checkedTopics(options).request("ask")).toBe("home/memory/Küche 1/request/ask");
  expect(() => checkedTopics({ ...options, device: "a/b" })).toThrow(/^device: /);
  for (const baseTopic of ["", "home/", "home/#", "$SYS"]) {
    expect(() => checkedTopics({ ...options, baseTopic })).toThrow(/^base topic: /);
  }
});

it.each([
  ["phone/status", true],
  ["lookback/default/response/ask", true],
  ["lookback/default/replies/phone", true],
  ["lookback/default/request/ask", false],
  ["lookback/other/request/ask", false],
  ["lookback/other/status", false],
  ["phone/+", false],
  ["#", false],
  ["$SYS/reply", false],
  ["", false],
  ["a/".repeat(100), false],
  ["a".repeat(2000), false],
])("judges reply target %#", (topic, allowed) => {
  expect(isReplyTarget(topic, "lookback")).toBe(allowed);
});
