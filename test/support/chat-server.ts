/** An OpenAI-compatible server on loopback that does as a test tells it, for fault injection. */
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface SeenRequest {
  path: string;
  headers: IncomingHttpHeaders;
  body: any;
  atMs: number;
}

export type Responder = (response: ServerResponse, request: SeenRequest) => void;

export function json(body: unknown, status = 200, headers: Record<string, string> = {}): Responder {
  return (response) => response.writeHead(status, headers).end(JSON.stringify(body));
}

export function refuses(status: number, message: string, headers: Record<string, string> = {}): Responder {
  return json({ error: { message } }, status, headers);
}

/** Each token is its candidates' probabilities, the chosen one first. */
export function says(content: unknown, tokens?: Record<string, number>[]): Responder {
  const logprobs = tokens?.map((candidates) => {
    const top = Object.entries(candidates).map(([token, chance]) => ({ token, logprob: Math.log(chance) }));
    return { ...top[0], top_logprobs: top };
  });
  return json({ choices: [{ message: { content }, logprobs: logprobs ? { content: logprobs } : null }] });
}

export const hangs: Responder = () => {};

/** Each responder takes one request, and the last takes all the rest. The server ends with the test. */
export async function startChatServer(...responders: Responder[]) {
  const requests: SeenRequest[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const { url: path = "", headers } = request;
    const seen = { path, headers, body: body && JSON.parse(body), atMs: performance.now() };
    requests.push(seen);
    (responders[requests.length - 1] ?? responders.at(-1)!)(response, seen);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = async () => {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}
