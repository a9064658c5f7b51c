/** Where an endpoint's requests go, and which parts of that must never be shown. */
import { unescape as decodeLeniently } from "node:querystring";

/** Hiding a query value as short as `1` would garble every message. */
const MIN_QUERY_SECRET_CHARS: number = 8;

export class Address {
  /** The base URL without credentials or query. */
  readonly shown: string;
  readonly headers: Readonly<Record<string, string>>;
  private readonly query: string;
  private readonly secrets: readonly string[];

  constructor(url: string, apiKey: string | undefined) {
    const { origin, pathname, search, searchParams, username, password } = new URL(url);
    const login = Buffer.from(decodeLeniently(`${username}:${password}`)).toString("base64");
    const basic = username || password ? `Basic ${login}` : undefined;
    const authorization = apiKey ? `Bearer ${apiKey}` : basic;
    this.shown = origin + basePath(pathname);
    this.query = search;
    this.headers = authorization ? { authorization } : {};
    const queryValues = [...searchParams.values()].filter((value) => value.length >= MIN_QUERY_SECRET_CHARS);
    this.secrets = [apiKey, basic && login, decodeLeniently(password || username), ...queryValues]
      .flatMap((secret) => (secret ? [secret, encodeURIComponent(secret), escapedAsJson(secret)] : []))
      .sort((a, b) => b.length - a.length);
  }

  urlOf(route: string): string {
    return `${this.shown}/${route}${this.query}`;
  }

  /** Servers quote a wrong key back in their errors. */
  withoutSecrets(text: string): string {
    return this.secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
  }
}

/** `/v1` is added unless the path has a version, or spells out a route of its own. */
function basePath(pathname: string): string {
  const path = pathname.replace(/\/+$/, "");
  const base = path.replace(/\/chat\/completions$/, "");
  const isWhole = /\/v\d[^/]*(\/|$)/.test(base) || (base !== path && base !== "");
  return isWhole ? base : `${base}/v1`;
}

function escapedAsJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
