import { statSync } from "node:fs";
import { connect, createServer } from "node:net";
import { InputError } from "../errors.ts";

/** An abstract socket's name is freed by the kernel when its process dies, so the lock is never stale. */
function lockName(folder: string): string {
  const { dev, ino } = statSync(folder, { bigint: true });
  return `\0lookback-store-${dev}-${ino}`;
}

/** Resolves with the function that unlocks. */
export function lockForWriting(folder: string): Promise<() => Promise<void>> {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.on("error", (error: NodeJS.ErrnoException) => {
      const message = `another Lookback is writing to ${folder}: stop it, or name another store with --store`;
      reject(error.code === "EADDRINUSE" ? new InputError(message) : error);
    });
    server.listen(lockName(folder), () =>
      resolve(() => new Promise((closed) => server.close(() => closed()))),
    );
  });
}

export function hasWriter(folder: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(lockName(folder), () => {
      socket.destroy();
      resolve(true);
    });
    socket.on("error", () => resolve(false));
  });
}
