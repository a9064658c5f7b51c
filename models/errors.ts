/** A model file is missing, or is not the one that its manifest describes. */
export class DamagedModelError extends Error {
  override readonly name: string = "DamagedModelError";
}

/** A model file could not be fetched. The message says why, and what to do about it. */
export class ModelDownloadError extends Error {
  override readonly name: string = "ModelDownloadError";
}
