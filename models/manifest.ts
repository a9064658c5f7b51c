export interface HubFile {
  /** Relative to the repository's root. */
  path: string;
  bytes: number;
  sha256: string;
}

export interface HubSource {
  repository: string;
  /** A commit, so that the checksums stay true. */
  revision: string;
  files: HubFile[];
}
