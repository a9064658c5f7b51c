import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { type Line, RATE, soundOf } from "./speech.ts";

export type Rgb = readonly [number, number, number];
export interface RgbImage {
  data: Uint8Array;
  width: number;
  height: number;
}

export const RED: Rgb = [255, 0, 0];
export const GREEN: Rgb = [0, 255, 0];
export const BLUE: Rgb = [0, 0, 255];
export const WHITE: Rgb = [255, 255, 255];

const H264 = "video/x-raw,format=I420 ! openh264enc bitrate=2000000 ! h264parse";
const FORMATS: Record<string, { video: string; audio: string; muxer: string }> = {
  ".mp4": { video: H264, audio: "avenc_aac", muxer: "mp4mux" },
  ".webm": { video: "vp8enc deadline=1 target-bitrate=2000000", audio: "opusenc", muxer: "webmmux" },
  ".avi": { video: "jpegenc", audio: "audio/x-raw,format=S16LE", muxer: "avimux" },
  ".mkv": { video: H264, audio: "vorbisenc", muxer: "matroskamux" },
  ".ts": { video: H264, audio: "avenc_aac ! aacparse", muxer: "mpegtsmux" },
};
const SOUND_FORMATS: Record<string, string> = {
  ".wav": "audio/x-raw,format=S16LE,rate=16000,channels=1 ! wavenc",
  ".mp3": "audio/x-raw,rate=44100,channels=2 ! lamemp3enc ! id3v2mux",
  ".flac": "audio/x-raw,format=S24_32LE,rate=48000,channels=2 ! flacenc",
  ".ogg": "audio/x-raw,rate=44100 ! vorbisenc ! oggmux",
  ".opus": "opusenc ! oggmux",
  ".m4a": "audio/x-raw,rate=44100,channels=2 ! avenc_aac ! mp4mux",
  ".aac": "avenc_aac ! aacparse ! audio/mpeg,stream-format=adts",
  ".aiff": "audio/x-raw,rate=8000 ! aiffmux",
  ".webm": "opusenc ! webmmux",
};
const SAMPLES = `filesrc location=samples ! rawaudioparse sample-rate=${RATE} num-channels=1 ! audioconvert ! audioresample`;

export interface VideoOptions {
  width?: number;
  height?: number;
  fps?: number;
  /** Rounded to whole frames. */
  seconds?: number;
  /** The colour of one pixel. The default is `quadrants`. */
  paint?: (x: number, y: number, frame: { width: number; height: number; timeS: number }) => Rgb;
  /** How far a player must turn the picture clockwise. MP4 only. */
  rotation?: 90 | 180 | 270;
  /** Such as "2/1". */
  pixelAspect?: string;
  /** Adds a tone of this length. */
  audioSeconds?: number;
  /** Adds spoken words instead, such as `[{ text: "The keys are in the drawer", atS: 1 }]`. */
  speech?: readonly Line[];
  /** Such as "faststart=true" (MP4) or "streamable=true" (WebM without a duration). */
  muxerOptions?: string;
}

/** Red and green above, blue and white below: any turn or mirror shows. */
export const quadrants: NonNullable<VideoOptions["paint"]> = (x, y, { width, height }) => {
  if (y < height / 2) return x < width / 2 ? RED : GREEN;
  return x < width / 2 ? BLUE : WHITE;
};

/** Writes a video, by default 2 s of 160×120 at 10 fps. The extension (.mp4, .webm, .avi, .mkv, .ts) picks the format. */
export function makeVideo(path: string, options: VideoOptions = {}) {
  const { width = 160, height = 120, fps = 10, seconds = 2, paint = quadrants } = options;
  const frameCount = Math.round(seconds * fps);
  const pixels = Buffer.alloc(frameCount * width * height * 4);
  for (let index = 0, offset = 0; index < frameCount; index++) {
    const frame = { width, height, timeS: index / fps };
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++, offset += 4) pixels.set(paint(x, y, frame), offset);
    }
  }
  const format = formatOf(path);
  const description = [
    `filesrc location=pixels ! rawvideoparse format=rgbx width=${width} height=${height}`,
    `framerate=${fps}/1 pixel-aspect-ratio=${options.pixelAspect ?? "1/1"}`,
    `! videoconvert ! ${format.video}`,
    `! queue ! ${format.muxer} name=mux ${options.muxerOptions ?? ""} ! filesink location=output`,
    options.audioSeconds ? `${tone(options.audioSeconds)} ! ${format.audio} ! queue ! mux.` : "",
    options.speech ? `${SAMPLES} ! ${format.audio} ! queue ! mux.` : "",
  ];
  render(path, description.join(" "), { pixels, samples: soundOf(options.speech ?? [], seconds) });
  if (options.rotation) setRotation(path, options.rotation);
  return path;
}

/** mp4mux cannot write a rotation, so this sets the matrix in the first track header, as a phone does. */
function setRotation(path: string, degrees: number) {
  const bytes = readFileSync(path);
  const header = bytes.indexOf("tkhd");
  if (header < 0) throw new Error(`${path}: only MP4 can hold a rotation`);
  const matrix = header + (bytes[header + 4] === 1 ? 56 : 44);
  const cos = Math.round(Math.cos((degrees * Math.PI) / 180));
  const sin = Math.round(Math.sin((degrees * Math.PI) / 180));
  for (const [index, value] of [cos, sin, 0, -sin, cos].entries()) {
    bytes.writeInt32BE(value * 0x10000, matrix + 4 * index);
  }
  writeFileSync(path, bytes);
}

/** Writes one second of a tone and no picture. */
export function makeAudioOnly(path: string) {
  const { audio, muxer } = formatOf(path);
  return render(path, `${tone(1)} ! ${audio} ! ${muxer} ! filesink location=output`);
}

/** Writes spoken words and no picture, for at least `seconds`. The extension (.wav, .mp3, .flac…) picks the format. */
export function makeSpeech(path: string, lines: readonly Line[], seconds = 0) {
  const encoder = SOUND_FORMATS[extname(path)];
  if (!encoder) throw new Error(`${path}: expected one of ${Object.keys(SOUND_FORMATS).join(", ")}`);
  return render(path, `${SAMPLES} ! ${encoder} ! filesink location=output`, {
    samples: soundOf(lines, seconds),
  });
}

/** Copies the first `fraction` of a file, as an interrupted transfer would. */
export function makeTruncated(path: string, original: string, fraction = 0.5) {
  const bytes = readFileSync(original);
  writeFileSync(path, bytes.subarray(0, Math.floor(bytes.length * fraction)));
  return path;
}

/** Runs a pipeline that ends in `filesink location=output`, so that `path` needs no quoting. It may read `inputs` by name. */
export function render(
  path: string,
  description: string,
  inputs: Record<string, Uint8Array | Int16Array> = {},
) {
  const folder = mkdtempSync(join(tmpdir(), "lookback-footage-"));
  try {
    for (const [name, content] of Object.entries(inputs)) writeFileSync(join(folder, name), content);
    execFileSync("gst-launch-1.0", ["-q", ...description.split(/\s+/).filter(Boolean)], {
      cwd: folder,
      stdio: "pipe",
      timeout: 60_000,
    });
    writeFileSync(path, readFileSync(join(folder, "output")));
    return path;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The colour at a point given as fractions of the width and height. */
export function colourAt(image: RgbImage, across: number, down: number): Rgb {
  const offset = (Math.floor(down * image.height) * image.width + Math.floor(across * image.width)) * 3;
  return [image.data[offset]!, image.data[offset + 1]!, image.data[offset + 2]!];
}

/** The pure colour in the middle of each quadrant, in reading order. */
export function quadrantColours(image: RgbImage) {
  return [0.25, 0.75].flatMap((down) =>
    [0.25, 0.75].map((across) => colourAt(image, across, down).map((level) => (level > 127 ? 255 : 0))),
  );
}

function formatOf(path: string) {
  const format = FORMATS[extname(path)];
  if (!format) throw new Error(`${path}: expected one of ${Object.keys(FORMATS).join(", ")}`);
  return format;
}

function tone(seconds: number) {
  const source = `audiotestsrc samplesperbuffer=4800 num-buffers=${Math.round(seconds * 10)}`;
  return `${source} ! audio/x-raw,rate=48000 ! audioconvert`;
}
