import type { Source } from "./source.ts";

/** Everything that the decoder process needs to run one source. */
export interface Plan {
  description: string;
  /** Set on the element named `SOURCE_ELEMENT`, so that the user's text never needs quoting. */
  sourceProperties: Record<string, string>;
  maxFps: number;
}

export interface FrameLimits {
  maxFps: number;
  maxEdgePx: number;
}

export const SOURCE_ELEMENT = "lookback_source";
/** Gives the thinned RGB frames. */
export const FRAME_SINK = "lookback_frames";
/** Holds the times of the last few frames before thinning. Only sources that can end have it. */
export const ENDING_SINK = "lookback_ending";

const MAX_FPS = 1000;
const MIN_FPS = 0.001;
const MAX_EDGE_PX = 16_384;
const MIN_EDGE_PX = 16;

// With other streams unexposed, decodebin starts no audio decoder. Hardware decoders are left out
// because their frames stay in memory that videoscale cannot read.
const DECODE = 'decodebin caps="video/x-raw(ANY)" expose-all-streams=false force-sw-decoders=true';

// Turns timestamps into running time, which has edit lists and start offsets applied.
const PLAYER_TIME = "identity single-segment=true";

// A source that can choose its format would adopt the size and rate named further down. This hides them.
const OWN_FORMAT = "typefind";

// v4l2src picks the camera's mode that is nearest to the first entry.
const CAMERA_MODES =
  "video/x-raw,width=1280,height=720;image/jpeg,width=1280,height=720;video/x-raw;image/jpeg";

// If decoding cannot keep up, packets are dropped here instead of piling up in rtspsrc.
const NETWORK_BACKLOG =
  "queue leaky=downstream max-size-time=1000000000 max-size-bytes=8000000 max-size-buffers=0";

export function planCapture(source: Source, { maxFps, maxEdgePx }: FrameLimits): Plan {
  checkRange("maxFps", maxFps, MIN_FPS, MAX_FPS);
  checkRange("maxEdgePx", maxEdgePx, MIN_EDGE_PX, MAX_EDGE_PX);
  const plan = (elements: string[], sourceProperties: Record<string, string> = {}): Plan => ({
    description: elements.join(" ! "),
    sourceProperties,
    maxFps,
  });
  const thinned = thin(maxFps);
  const output = toRgbSink(Math.floor(maxEdgePx));
  const finite = `tee name=lookback_tee ! ${thinned} ! ${output} lookback_tee. ! ${toEndingSink()}`;

  switch (source.kind) {
    case "file":
      return plan([`filesrc name=${SOURCE_ELEMENT}`, DECODE, PLAYER_TIME, finite], { location: source.path });
    case "pipeline":
      return plan([source.description, OWN_FORMAT, PLAYER_TIME, finite]);
    case "v4l2":
      // JPEG frames stand alone, so those that are thinned out are never decoded.
      return plan([`v4l2src name=${SOURCE_ELEMENT}`, CAMERA_MODES, OWN_FORMAT, thinned, DECODE, output], {
        device: source.device,
      });
    case "csi":
      return plan([
        `nvarguscamerasrc sensor-id=${source.sensorId}`,
        "video/x-raw(memory:NVMM),format=NV12,width=1280,height=720,framerate=30/1",
        thinned,
        "nvvidconv",
        "video/x-raw,format=I420",
        output,
      ]);
    case "rtsp": {
      // Over UDP, each lost packet smears the picture until the next keyframe.
      const receive = `rtspsrc name=${SOURCE_ELEMENT} protocols=tcp latency=200`;
      const login: Record<string, string> =
        source.user === undefined ? {} : { "user-id": source.user, "user-pw": source.password ?? "" };
      return plan(
        [receive, "application/x-rtp,media=video", NETWORK_BACKLOG, DECODE, PLAYER_TIME, thinned, output],
        { location: source.url, ...login },
      );
    }
  }
}

function thin(maxFps: number): string {
  const rate = `framerate=${Math.ceil(maxFps * 1000)}/1000`;
  return [
    // videorate passes everything when the declared rate is unknown, and trusts it when it is wrong.
    `capssetter caps="video/x-raw,framerate=${MAX_FPS}/1;image/jpeg,framerate=${MAX_FPS}/1"`,
    "videorate drop-only=true skip-to-first=true",
    `video/x-raw(ANY),${rate};image/jpeg,${rate}`,
  ].join(" ! ");
}

/** Scales first, so that converting and turning touch few pixels. */
function toRgbSink(maxEdgePx: number): string {
  return [
    // Plain bilinear skips pixels when it shrinks, and the aliasing would look like detail.
    "videoscale method=bilinear2 add-borders=false",
    `video/x-raw,width=[1,${maxEdgePx}],height=[1,${maxEdgePx}],pixel-aspect-ratio=1/1`,
    "videoconvert",
    "video/x-raw,format=RGB",
    "videoflip video-direction=auto",
    "gdppay",
    `appsink name=${FRAME_SINK} sync=false max-buffers=4 enable-last-sample=false wait-on-eos=false`,
  ].join(" ! ");
}

/** Only the timestamps matter, so each frame is cut down to four pixels. */
function toEndingSink(): string {
  return [
    "videoscale method=nearest-neighbour add-borders=false",
    "video/x-raw,width=2,height=2",
    "gdppay",
    "queue",
    `appsink name=${ENDING_SINK} sync=false async=false max-buffers=8 drop=true wait-on-eos=false`,
  ].join(" ! ");
}

function checkRange(name: string, value: number, min: number, max: number): void {
  if (!(value >= min && value <= max))
    throw new RangeError(`${name}: expected ${min} to ${max}, got ${value}`);
}
