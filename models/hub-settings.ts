import { ModelDownloadError } from "./errors.ts";

const DEFAULT_ENDPOINT: string = "https://huggingface.co";
const DEFAULT_STALL_S: number = 30;
const MAX_STALL_S: number = 3600;

export interface HubSettings {
  /** Without a trailing slash. */
  endpoint: string;
  token: string | undefined;
  /** How long a download may go without data. */
  stallMs: number;
}

export function hubIsOffline(env: NodeJS.ProcessEnv): boolean {
  return /^(1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE?.trim() ?? "");
}

/** Reads the variables that the hub's own clients read. Errors quote no value, as two may hold secrets. */
export function hubSettingsOf(env: NodeJS.ProcessEnv): HubSettings {
  const endpoint = (env.HF_ENDPOINT?.trim() || DEFAULT_ENDPOINT).replace(/\/+$/, "");
  if (!/^https?:\/\/[^@?#]+$/i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new ModelDownloadError("HF_ENDPOINT: expected an http or https URL without credentials or a query");
  }
  const token = env.HF_TOKEN?.trim() || undefined;
  if (token !== undefined && !/^[\x21-\x7e]+$/.test(token)) {
    throw new ModelDownloadError("HF_TOKEN: expected one word of ASCII");
  }
  const stallS = Number(env.HF_HUB_DOWNLOAD_TIMEOUT?.trim() || DEFAULT_STALL_S);
  if (!(stallS > 0)) throw new ModelDownloadError("HF_HUB_DOWNLOAD_TIMEOUT: expected seconds, more than 0");
  return { endpoint, token, stallMs: Math.min(stallS, MAX_STALL_S) * 1000 };
}
