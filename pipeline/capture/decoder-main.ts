// The entry point of a decoder process. It plays one source and answers requests from its parent.

import { messageOf } from "../errors.ts";
import { FrameReader } from "./frame-reader.ts";
import { Player } from "./gstreamer.ts";
import type { Reply, Request } from "./protocol.ts";

let player: Player | undefined;
let reader: FrameReader | undefined;

async function answer(request: Request): Promise<Reply> {
  if (request.kind === "open") {
    player = new Player(request.plan);
    reader = new FrameReader(player, request.plan.maxFps, request.openedUs);
    return { kind: "opened" };
  }
  if (!reader) throw new Error("a frame was requested before the source was opened");
  return reader.take();
}

function exit(): void {
  // Stopping hands the camera back properly. A normal exit would wait for ever on the binding's threads.
  player?.stop();
  process.kill(process.pid, "SIGKILL");
}

process.on("message", (request: Request) => {
  void answer(request)
    .catch(
      (error): Reply => ({ kind: "fault", fault: { stage: "build", message: messageOf(error), debug: "" } }),
    )
    .then((reply) => process.send?.(reply, (error: Error | null) => error && exit()));
});
process.on("disconnect", exit);
// A service manager signals every process at once. Dying first would look like a camera failure.
process.on("SIGTERM", () => {});
// Node's own exit after an uncaught error would hang on those threads too.
process.on("uncaughtException", (error) => {
  process.send?.({ kind: "fault", fault: { stage: "play", message: error.message, debug: "" } }, exit);
});
