import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../pipeline/package-root.ts";
import { tempFolder } from "./support/fakes.ts";

test.each([
  ["operators", "../pipeline/errors.ts", true],
  ["operators", "../models/manifest.ts", true],
  ["operators", "node:fs/promises", true],
  ["native", "../operators/maths.ts", true],
  ["models", "../native/index.ts", true],
  ["pipeline", "lmdb", true],
  ["operators", "../native/index.ts", false],
  ["pipeline", "../operators/maths.ts", false],
])("the linter, on %s importing %s, objects: %s", (folder, imported, objects) => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, folder));
  copyFileSync(join(PACKAGE_ROOT, "biome.json"), join(cwd, "biome.json"));
  writeFileSync(join(cwd, folder, "sample.ts"), `export { thing } from "${imported}";\n`);
  const biome = join(PACKAGE_ROOT, "node_modules/.bin/biome");
  const { status, stderr } = spawnSync(biome, ["lint", "--vcs-enabled=false"], { cwd, encoding: "utf8" });
  expect([status !== 0, stderr.includes("noRestrictedImports")]).toEqual([objects, objects]);
});
