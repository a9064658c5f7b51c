import { setTimeout as sleep } from "node:timers/promises";
import { from, lastValueFrom, toArray } from "rxjs";
import { expect, it, vi } from "vitest";
import type { Track } from "../../../pipeline/cameras.ts";
import { hearingLane } from "../../../pipeline/hearing-lane.ts";
import { RATE, soundOf } from "../../support/speech.ts";

const ROW = { camera: "cam0", startMs: 5, file: "talk.wav" };
const talk = soundOf([0, 5, 10].map((atS) => ({ text: "Good morning", atS })));

function trackOf(sound: Int16Array) {
  const read = { seconds: 0 };
  async function* chunks(room: () => Promise<void>) {
    for (; read.seconds * RATE < sound.length; read.seconds++) {
      await room();
      const at = read.seconds * RATE;
      yield { samples: sound.subarray(at, at + RATE), timeUs: read.seconds * 1e6 };
    }
  }
  const track: Track = { sound: (room) => from(chunks(room)), row: () => ROW };
  return { track, read };
}

it("reads no further while the store is busy, and begins one recording", async () => {
  const { track, read } = trackOf(talk);
  const beginRecording = vi.fn(async () => 7);
  const saved: number[][] = [];
  const saveUtterance = async (recording: number) => {
    await sleep(10);
    saved.push([recording, read.seconds]);
  };
  const emitted = await lastValueFrom(hearingLane(track, { beginRecording, saveUtterance }).pipe(toArray()));
  expect(emitted).toHaveLength(3);
  expect(beginRecording.mock.calls).toEqual([[ROW]]);
  expect(saved).toEqual([
    [7, 4],
    [7, 9],
    [7, 12],
  ]);
});

it("fails when the store does", async () => {
  const writer = {
    beginRecording: async () => 1,
    saveUtterance: () => Promise.reject(new Error("disk full")),
  };
  await expect(lastValueFrom(hearingLane(trackOf(talk).track, writer))).rejects.toThrow("disk full");
});
