import { endpointSchema } from "../../../pipeline/config/endpoint-schema.ts";
import { openEndpoint } from "../../../pipeline/endpoint/endpoint.ts";
import { type Responder, startChatServer } from "../../support/chat-server.ts";

export const HELLO = { instruction: "Be brief.", parts: ["Hello"], maxTokens: 20 };

export function opened(settings: object) {
  const faults: string[] = [];
  const endpoint = openEndpoint("reasoner", endpointSchema.parse(settings), (error) =>
    faults.push(error.message),
  );
  return { endpoint: endpoint!, faults };
}

/** An endpoint, and a server that gives it these responses. */
export async function served(settings: object, ...responders: Responder[]) {
  const server = await startChatServer(...responders);
  return { ...server, ...opened({ url: server.url, model: "big", ...settings }) };
}
