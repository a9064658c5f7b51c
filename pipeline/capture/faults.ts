// Turns GStreamer's errors into one line that names the source, the cause and, where known, the fix.

import { InputError } from "../errors.ts";
import type { Fault } from "./protocol.ts";
import { describeSource, type Source } from "./source.ts";

const BASE = "gstreamer1.0-plugins-base";
const GOOD = "gstreamer1.0-plugins-good";
const BAD = "gstreamer1.0-plugins-bad";
const LIBAV = "gstreamer1.0-libav";

const ELEMENT_PACKAGES: readonly [RegExp, string][] = [
  [/^(appsink|decodebin|videoconvert|videorate|videoscale|videotestsrc)$/, BASE],
  [/^(capssetter|rtspsrc|v4l2src|videoflip)$/, GOOD],
  [/^gdppay$/, BAD],
  [/^avdec_/, LIBAV],
];

const FORMAT_PACKAGES: readonly [RegExp, string][] = [
  [/^(video\/(quicktime|webm|x-(matroska|msvideo|flv|vp8|vp9))|image\/jpeg|application\/x-rtp)$/, GOOD],
  [/^video\/(mpegts|x-av1)$/, BAD],
  [/^video\/x-ms-asf$/, "gstreamer1.0-plugins-ugly"],
  [/^(video|image)\//, LIBAV],
];

const SECRET_IN_PIPELINE = /(pw|pass\w*|token|secret|key)\s*=|:\/\/.*@/is;

const NOT_A_VIDEO = "is not a video file";

/** An `InputError` means that trying again cannot help. Failures of a camera or network are plain errors. */
export function explainFault(source: Source, fault: Fault): Error {
  const message = `${describeSource(source)}: ${hideSecrets(source, causeOf(source, fault))}`;
  const isUsersToFix = source.kind === "file" || fault.stage === "build";
  return isUsersToFix ? new InputError(message) : new Error(message);
}

function causeOf(source: Source, { stage, message, debug }: Fault): string {
  if (stage === "build") return causeOfBuildFault(source, message);
  if (debug.includes("no suitable plugins found")) return causeOfMissingStream(debug);
  const summary = message.replace(/\.$/, "");
  if (source.kind === "file") {
    if (/typefind|type_find|plain text/i.test(debug)) return NOT_A_VIDEO;
    return `is damaged or cannot be decoded (${summary})`;
  }
  if (source.kind === "rtsp") {
    if (/Unauthorized|authentication|\b401\b/i.test(`${message} ${debug}`)) {
      return "the camera refused the user name or password";
    }
    if (debug.includes("Failed to connect")) return "could not connect to the camera";
    if (debug.includes("not-linked")) return "the stream has no video";
  }
  if (debug.includes("not-negotiated")) return "does not give video in a format that can be used";
  return summary;
}

function causeOfBuildFault(source: Source, message: string): string {
  const element = /no element "([^"]*)"/.exec(message)?.[1];
  if (element !== undefined) {
    if (source.kind === "csi" && element.startsWith("nv")) {
      return `CSI cameras need a Jetson with the package nvidia-l4t-gstreamer (${element} is missing)`;
    }
    const owner = packageOf(ELEMENT_PACKAGES, element);
    return `GStreamer has no element "${element}"${owner ? `; install the package ${owner}` : ""}`;
  }
  if (
    source.kind === "pipeline" &&
    /could not link (\S+ to typefind|lookback_|capssetter\d+ to videorate|videorate\d+ to videoscale)/.test(
      message,
    )
  ) {
    return "the pipeline must end in raw video, without a sink";
  }
  return message.split("\n")[0] ?? "";
}

/** decodebin lists the streams that we told it to skip, such as sound, beside those that it cannot decode. */
function causeOfMissingStream(debug: string): string {
  const streams = [...debug.matchAll(/^Missing decoder: (.*?) \(([a-z]+\/[\w.+-]+)/gm)];
  for (const [, name, format = ""] of streams) {
    const owner = packageOf(FORMAT_PACKAGES, format);
    if (owner) return `there is no decoder for ${name}; install the package ${owner}`;
  }
  return streams.some(([, , format]) => format?.startsWith("audio/"))
    ? "has sound but no video"
    : NOT_A_VIDEO;
}

function packageOf(table: readonly [RegExp, string][], name: string): string | undefined {
  return table.find(([pattern]) => pattern.test(name))?.[1];
}

/** GStreamer quotes addresses and property values in its messages. */
function hideSecrets(source: Source, text: string): string {
  if (source.kind === "file") return text;
  const hidden = text.replace(/\w+:\/\/\S+/g, "…");
  if (source.kind === "rtsp" && source.password) return hidden.replaceAll(source.password, "…");
  // The parser splits an unquoted secret at spaces and "!", and then quotes the piece that it dislikes.
  const mayHoldSecret = source.kind === "pipeline" && SECRET_IN_PIPELINE.test(source.description);
  return mayHoldSecret ? hidden.replace(/".*"/s, '"…"') : hidden;
}
