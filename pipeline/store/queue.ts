import { JOB_KINDS, type Job, type JobKind } from "../../operators/memory.ts";
import { NO_LIMIT, type QueueKey, type Tables } from "./database.ts";
import { type IdKind, idOf, momentOf } from "./ids.ts";

const ID_KINDS: Readonly<Record<JobKind, IdKind>> = {
  bind: "e",
  index: "k",
  transcribe: "u",
  describe: "e",
  see: "k",
  summarise: "c",
  log: "l",
};

export function queueKeyOf({ kind, id }: Job): QueueKey {
  return [kind, ...momentOf(id, ID_KINDS[kind])];
}

export function nextJob({ queue }: Tables, startMsOf: (recording: number) => number): Job | undefined {
  const jobOf = ([kind, recording, timeUs]: QueueKey): Job => ({
    kind,
    id: idOf(ID_KINDS[kind], [recording, timeUs]),
    timeMs: kind === "summarise" ? timeUs : startMsOf(recording) + timeUs / 1000,
  });
  for (const kind of JOB_KINDS) {
    if (kind === "log") {
      const [first] = queue.getKeys({ start: [kind], end: [kind, NO_LIMIT], limit: 1 });
      if (first) return jobOf(first);
      continue;
    }
    let newest: Job | undefined;
    // Cameras record side by side, so the newest job may be the last of any recording.
    for (let before = NO_LIMIT; ; ) {
      const [key] = queue.getKeys({ start: [kind, before], end: [kind], reverse: true, limit: 1 });
      if (!key) break;
      const job = jobOf(key);
      if (!newest || job.timeMs > newest.timeMs) newest = job;
      before = key[1];
    }
    if (newest) return newest;
  }
  return undefined;
}
