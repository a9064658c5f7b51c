import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fingerprintOf } from "../../models/cache.ts";
import { type Manifest, manifestSchema, ROLES, type Role } from "../../models/manifest.ts";
import type { Config } from "../config/schema.ts";
import { InputError } from "../errors.ts";
import { readJsonFile } from "../json-file.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import type { ModelStamps } from "../store/reader.ts";

const BUILT_IN_FOLDER: string = join(PACKAGE_ROOT, "models/manifests");
const MAX_MANIFEST_BYTES: number = 64 * 1024;

export function byRole<Value>(valueFor: (role: Role) => Value): Record<Role, Value> {
  return Object.fromEntries(ROLES.map((role) => [role, valueFor(role)])) as Record<Role, Value>;
}

function readManifest(path: string): Manifest {
  const manifest = readJsonFile(path, manifestSchema, MAX_MANIFEST_BYTES);
  if ("folder" in manifest.source) manifest.source.folder = resolve(dirname(path), manifest.source.folder);
  return manifest;
}

export function builtInManifests(): Manifest[] {
  return readdirSync(BUILT_IN_FOLDER).map((name) => readManifest(join(BUILT_IN_FOLDER, name)));
}

/** Each role's setting names a built-in model, or a manifest file of the user's. */
export function chosenManifests(models: Config["models"]): Record<Role, Manifest> {
  const builtIn = builtInManifests();
  return byRole((role) => {
    const name = models[role];
    const known = builtIn.filter((manifest) => manifest.role === role);
    const manifest = name.endsWith(".json") ? readManifest(name) : known.find((entry) => entry.name === name);
    if (manifest?.role === role) return manifest;
    const names = known.map((entry) => entry.name).join(", ");
    throw new InputError(
      `models.${role}: ${name} is not a ${role} model; expected ${names}, or a manifest's .json file`,
    );
  });
}

export function modelStamps(models: Config["models"]): ModelStamps {
  const manifests = chosenManifests(models);
  return byRole((role) => ({ name: manifests[role].name, fingerprint: fingerprintOf(manifests[role]) }));
}
