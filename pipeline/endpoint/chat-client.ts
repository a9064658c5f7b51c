/** Speaks to one OpenAI-compatible server, and remembers what it has learnt about it. */
import type { RemoteRequest } from "../../operators/remote-model.ts";
import type { EndpointSettings } from "../config/endpoint-schema.ts";
import type { Address } from "./address.ts";
import { type ChatReply, readChatReply, readFirstModel } from "./chat-reply.ts";
import { chatBody, type Extra, extrasFor } from "./chat-request.ts";
import { exchange } from "./exchange.ts";
import { Refusal } from "./faults.ts";
import { withRetries } from "./retry.ts";

export class ChatClient {
  private listedModel: string | undefined;
  private readonly refusedExtras: Set<string> = new Set();

  constructor(
    private readonly address: Address,
    private readonly settings: EndpointSettings,
  ) {}

  get model(): string | undefined {
    return this.settings.model ?? this.listedModel;
  }

  async complete(request: RemoteRequest, topLogprobs: number, signal: AbortSignal): Promise<ChatReply> {
    const deadlineMs = performance.now() + (request.withinMs ?? Number.POSITIVE_INFINITY);
    const body = await chatBody(request);
    const attempt = async (): Promise<unknown> => {
      const model = this.model ?? (await this.findModel(signal));
      return this.post({ model, ...body }, extrasFor(topLogprobs), signal);
    };
    return readChatReply(await withRetries(attempt, { retries: this.settings.retries, deadlineMs, signal }));
  }

  private async findModel(signal: AbortSignal): Promise<string> {
    this.listedModel = readFirstModel(await this.send("models", undefined, signal));
    return this.listedModel;
  }

  /** Asks again without any extra that the server refuses. */
  private async post(body: object, extras: readonly Extra[], signal: AbortSignal): Promise<unknown> {
    const sent = extras.filter(({ name }) => !this.refusedExtras.has(name));
    try {
      return await this.send(
        "chat/completions",
        Object.assign({}, body, ...sent.map(({ fields }) => fields)),
        signal,
      );
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // The server may have been started again with another model.
      if (error.status === 404) this.listedModel = undefined;
      const refused = sent.filter(({ name }) => error.reason.toLowerCase().includes(name));
      if (refused.length === 0) throw error;
      for (const { name } of refused) this.refusedExtras.add(name);
      return this.post(body, sent, signal);
    }
  }

  private send(route: string, body: object | undefined, signal: AbortSignal): Promise<unknown> {
    return exchange(this.address, { route, body, timeoutMs: this.settings.timeoutS * 1000, signal });
  }
}
