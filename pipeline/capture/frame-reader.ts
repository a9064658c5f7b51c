import { packRows, parsePacket } from "./gdp.ts";
import type { Player } from "./gstreamer.ts";
import { ENDING_SINK, FRAME_SINK } from "./plan.ts";
import type { CapturedFrame, Reply } from "./protocol.ts";

/** Containers round their timestamps, commonly to a millisecond. */
const ROUNDING_US = 1000;

/** Holds one reply at a time: a file waits until it is taken, and a live source replaces it. */
export class FrameReader {
  #frame: CapturedFrame | undefined;
  #last: Reply | undefined;
  #wakeTaker: (() => void) | undefined;
  #wakeReader: (() => void) | undefined;

  constructor(player: Player, maxFps: number, openedUs: number) {
    void this.#read(player, maxFps, openedUs).then((last) => {
      this.#last = last;
      this.#wakeTaker?.();
    });
  }

  /** One call at a time. */
  async take(): Promise<Reply> {
    for (;;) {
      const frame = this.#frame;
      if (frame) {
        this.#frame = undefined;
        this.#wakeReader?.();
        return { kind: "frame", frame };
      }
      if (this.#last) return this.#last;
      await new Promise<void>((resolve) => {
        this.#wakeTaker = resolve;
      });
    }
  }

  async #read(player: Player, maxFps: number, openedUs: number): Promise<Reply> {
    let offsetUs = 0;
    let lastUs: number | undefined;
    for await (const { image, timeUs } of readFrames(player, maxFps)) {
      if (await player.isLive) {
        offsetUs = (await player.startedUs) - openedUs;
      } else if (this.#frame) {
        await new Promise<void>((resolve) => {
          this.#wakeReader = resolve;
        });
      }
      lastUs = timeUs;
      this.#frame = { image, timeUs: timeUs + offsetUs };
      this.#wakeTaker?.();
    }
    const fault = await player.outcome;
    if (fault) return { kind: "fault", fault };
    if (lastUs === undefined) return { kind: "end", durationUs: 0 };
    return { kind: "end", durationUs: Math.max(await readEndUs(player), lastUs + 1) + offsetUs };
  }
}

async function* readFrames(player: Player, maxFps: number): AsyncGenerator<CapturedFrame> {
  let format = { width: 0, height: 0 };
  let firstUs: number | undefined;
  let lastSlot = -1;
  for (let bytes = await player.pull(FRAME_SINK); bytes; bytes = await player.pull(FRAME_SINK)) {
    const packet = parsePacket(bytes);
    if (packet.kind === "format") format = packet;
    if (packet.kind !== "frame") continue;
    // After a gap, videorate lets every frame through until it has caught up. Keep one a period.
    firstUs ??= packet.timeUs;
    const slot = Math.floor(((packet.timeUs - firstUs + ROUNDING_US) * maxFps) / 1e6);
    if (slot <= lastSlot) continue;
    lastSlot = slot;
    const { width, height } = format;
    yield { image: { data: packRows(packet.pixels, width, height), width, height }, timeUs: packet.timeUs };
  }
}

/** The end of the last frame. One that declares no duration lasts as long as the one before it. */
async function readEndUs(player: Player): Promise<number> {
  let endUs = 0;
  let previousUs: number | undefined;
  for (let bytes = await player.pull(ENDING_SINK); bytes; bytes = await player.pull(ENDING_SINK)) {
    const packet = parsePacket(bytes);
    if (packet.kind !== "frame") continue;
    endUs = packet.timeUs + (packet.durationUs || packet.timeUs - (previousUs ?? packet.timeUs));
    previousUs = packet.timeUs;
  }
  return endUs;
}
