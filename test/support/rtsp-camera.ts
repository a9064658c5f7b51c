import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../pipeline/package-root.ts";

export const RTSP_USER = "viewer";
export const RTSP_PASSWORD = "a@b#c !d%";

const PICTURE =
  "videotestsrc is-live=true pattern=red ! video/x-raw,format=I420,width=320,height=240,framerate=15/1";
const H264 = `${PICTURE} ! openh264enc gop-size=5 ! rtph264pay config-interval=-1`;
const SOUND = "audiotestsrc is-live=true ! alawenc ! rtppcmapay";

/** Each shows a red 320×240 picture, except `sound`. */
const STREAMS = {
  h264: `${H264} name=pay0`,
  h265: `${PICTURE} ! x265enc tune=zerolatency speed-preset=ultrafast key-int-max=5 ! rtph265pay name=pay0`,
  mjpeg: `${PICTURE} ! jpegenc ! rtpjpegpay name=pay0`,
  "sound-and-h264": `${SOUND} name=pay0 ${H264} name=pay1`,
  sound: `${SOUND} name=pay0`,
};

/** Compiles and starts a real RTSP server on a free loopback port. */
export async function startRtspCamera() {
  const folder = mkdtempSync(join(tmpdir(), "lookback-rtsp-"));
  const program = join(folder, "rtsp-server");
  const flags = execFileSync("pkg-config", ["--cflags", "--libs", "gstreamer-rtsp-server-1.0"], {
    encoding: "utf8",
  });
  const code = join(PACKAGE_ROOT, "test/support/rtsp-server.c");
  execFileSync("cc", [code, "-o", program, ...flags.trim().split(/\s+/)]);

  const mounts = Object.entries(STREAMS).flatMap(([name, pipeline]) => [`/${name}`, `( ${pipeline} )`]);
  const server = spawn(program, [RTSP_USER, RTSP_PASSWORD, ...mounts], { stdio: ["pipe", "pipe", "ignore"] });
  const exited = once(server, "exit");
  const [output] = await Promise.race([once(server.stdout, "data"), exited]);
  rmSync(folder, { recursive: true });
  if (!Buffer.isBuffer(output)) throw new Error("the RTSP server did not start");
  const port = Number(output.toString());

  return {
    port,
    pid: server.pid,
    url: (stream: string, password = RTSP_PASSWORD) =>
      `rtsp://${RTSP_USER}:${password}@127.0.0.1:${port}/${stream}`,
    /** Goes silent and keeps its connections open. */
    freeze: () => void server.kill("SIGSTOP"),
    thaw: () => void server.kill("SIGCONT"),
    stop: async () => {
      server.kill("SIGKILL");
      await exited;
    },
  };
}

export type RtspCamera = Awaited<ReturnType<typeof startRtspCamera>>;
