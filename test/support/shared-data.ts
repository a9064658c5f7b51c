import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { describe } from "vitest";
import { PACKAGE_ROOT } from "../../pipeline/package-root.ts";

/** Real footage, kept beside the checkout because its licences differ from ours. */
export const SHARED_DATA = resolve(PACKAGE_ROOT, "../shared/data");

/** Without the footage `fn` is not called at all, so it may read the folder while it declares tests. */
export function describeWithSharedData(name: string, fn: () => void | Promise<void>) {
  if (existsSync(SHARED_DATA)) {
    describe(name, fn);
    return;
  }
  process.stderr.write(`Skipped "${name}": there is no test footage in ${SHARED_DATA}\n`);
  describe.skip(name, () => {});
}
