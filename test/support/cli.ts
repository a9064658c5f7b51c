import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { PACKAGE_ROOT } from "../../pipeline/package-root.ts";
import { makeVideo, type Rgb } from "./footage.ts";
import { MODEL_TIMEOUT_MS, TEST_ENV } from "./real-models.ts";

/** Starts the built command, and kills it if it outlives the test. */
export function startLookback(args: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, [join(PACKAGE_ROOT, "dist/pipeline/cli/main.js"), ...args], {
    env: { ...TEST_ENV, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, "close").then(([status]) => ({ status, ...output }));
  onTestFinished(() => void child.kill("SIGKILL"));
  const until = (name: "stdout" | "stderr", pattern: RegExp) =>
    Promise.race([
      vi.waitUntil(() => pattern.exec(output[name]), { timeout: MODEL_TIMEOUT_MS }),
      ended.then(() => Promise.reject(new Error(`it ended before printing ${pattern}:\n${output.stderr}`))),
    ]);
  return { child, output, ended, until };
}

export function lookback(args: string[], { input = "", env = {} } = {}) {
  const { child, ended } = startLookback(args, env);
  child.stdin.end(input);
  return ended;
}

export async function lookbackJson(args: string[], options = {}) {
  const { status, stdout, stderr } = await lookback([...args, "--json"], options);
  if (status !== 0) throw new Error(`exit status ${status}:\n${stderr}`);
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** A red circle on white for 3 s, then a yellow triangle on black for 3 s. */
export function makeShapesVideo(path: string) {
  const paint = (x: number, y: number, { timeS }: { timeS: number }): Rgb => {
    if (timeS < 3) return Math.hypot(x - 128, y - 128) < 70 ? [220, 0, 0] : [255, 255, 255];
    return y < 210 && Math.abs(x - 128) < (y - 40) * 0.55 ? [255, 220, 0] : [0, 0, 0];
  };
  return makeVideo(path, { width: 256, height: 256, fps: 10, seconds: 6, paint });
}
