import { durationUsOf, type SoundChunk } from "../../operators/hear/sound.ts";
import { parsePacket } from "./gdp.ts";
import type { Player } from "./gstreamer.ts";
import { CHUNKS_PER_SECOND, OUTPUT_SINK } from "./plan.ts";
import type { Reading } from "./relay.ts";

/** Unlike a frame, lost sound is not made good by what follows, so a busy reader gets a long grace. */
const MAX_HELD_S: number = 60;

export function soundReading(player: Player): Reading {
  let endUs = 0;
  async function* readChunks(): AsyncGenerator<SoundChunk> {
    for (let bytes = await player.pull(OUTPUT_SINK); bytes; bytes = await player.pull(OUTPUT_SINK)) {
      const packet = parsePacket(bytes);
      if (packet.kind !== "data" || packet.payload.length < 2) continue;
      const samples = new Int16Array(packet.payload.length >> 1);
      packet.payload.copy(new Uint8Array(samples.buffer));
      endUs = packet.timeUs + durationUsOf(samples.length);
      yield { samples, timeUs: packet.timeUs };
    }
  }
  return { pieces: readChunks(), maxHeld: MAX_HELD_S * CHUNKS_PER_SECOND, endUs: async () => endUs };
}
