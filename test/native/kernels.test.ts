import { execFile, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, describe, expect, it } from "vitest";
import { simdLevel } from "../../native/index.ts";

const run = promisify(execFile);
const native = join(import.meta.dirname, "../../native");
const folder = mkdtempSync(join(tmpdir(), "lookback-kernels-"));
afterAll(() => rmSync(folder, { recursive: true }));

const sources = ["kernels", "pixels", "vectors", "kv"]
  .flatMap((part) => readdirSync(join(native, part)).map((file) => join(native, part, file)))
  .filter((path) => path.endsWith(".cc"))
  .concat(join(import.meta.dirname, "kernels-test.cc"));

async function compile(compiler: string, flags: string[]) {
  const program = join(folder, compiler);
  const common = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", `-I${native}`];
  await run(compiler, [...common, ...flags, ...sources, "-o", program]);
  return program;
}

const isInstalled = (command: string) => spawnSync(command, ["--version"]).status === 0;

describe("the C++ kernels and cache", { timeout: 180_000 }, () => {
  it("match the scalar ones on this processor, under ASan and UBSan", async () => {
    const program = await compile("g++", ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]);
    expect((await run(program)).stdout).toBe(`${simdLevel()} matches scalar\n`);
  });

  it("match the scalar ones on an emulated arm64", async ({ skip }) => {
    skip(
      !isInstalled("aarch64-linux-gnu-g++") || !isInstalled("qemu-aarch64"),
      "needs the packages g++-aarch64-linux-gnu and qemu-user",
    );
    // Optimised as the addon is, because some warnings only come then.
    const program = await compile("aarch64-linux-gnu-g++", ["-O3", "-static"]);
    expect((await run("qemu-aarch64", [program])).stdout).toBe("neon matches scalar\n");
  });
});
