/** A describer or reasoner behind an OpenAI-compatible endpoint. Every fault ends as undefined and a report. */
import type { RemoteModel, RemoteRequest, RemoteText } from "../../operators/remote-model.ts";
import type { EndpointSettings } from "../config/endpoint-schema.ts";
import { messageOf } from "../errors.ts";
import { Address } from "./address.ts";
import { ChatClient } from "./chat-client.ts";
import { type ChatReply, certaintyOf } from "./chat-reply.ts";
import { hasPicture } from "./chat-request.ts";
import { CoolDown } from "./cool-down.ts";
import { refusesPictures } from "./faults.ts";
import { LETTERS, letterProbabilities } from "./letters.ts";

/** Room for "The correct answer is **B**". */
const CHOICE_TOKENS: number = 12;
/** The most that the OpenAI API allows. */
const CHOICE_TOP_LOGPROBS: number = 20;
/** Missing a shorter deadline is no sign of a dead server, so one hurried caller cannot start a cool-down. */
const FAIR_DEADLINE_MS: number = 2000;
/** A longer timer would fire at once. */
const MAX_TIMER_MS: number = 2 ** 31 - 1;

export type EndpointRole = "describer" | "reasoner";

export interface EndpointReport {
  role: EndpointRole;
  /** Without credentials or query. */
  url: string;
  /** Null until the server has named one, if the config does not. */
  model: string | null;
  calls: number;
  /** The calls left to the built-in model, those during a cool-down included. */
  failures: number;
  lastError: string | null;
}

export interface Endpoint extends RemoteModel {
  report(): EndpointReport;
  /** Aborts the calls in flight, and sends no more. */
  stop(): void;
}

/** Undefined without a URL. Nothing is sent before the first call. */
export function openEndpoint(
  role: EndpointRole,
  settings: EndpointSettings,
  onFault: (error: Error) => void,
): Endpoint | undefined {
  if (settings.url === undefined) return undefined;
  return new GuardedEndpoint(role, new Address(settings.url, settings.apiKey), settings, onFault);
}

class GuardedEndpoint implements Endpoint {
  readonly contextChars: number;
  takesPictures: boolean;
  private readonly client: ChatClient;
  private readonly coolDown: CoolDown = new CoolDown();
  private readonly inFlight: Set<AbortController> = new Set();
  private isStopped: boolean = false;
  private calls: number = 0;
  private failures: number = 0;
  private lastError: string | null = null;

  constructor(
    private readonly role: EndpointRole,
    private readonly address: Address,
    settings: EndpointSettings,
    private readonly onFault: (error: Error) => void,
  ) {
    this.contextChars = settings.contextChars;
    this.takesPictures = settings.pictures;
    this.client = new ChatClient(address, settings);
  }

  write(request: RemoteRequest): Promise<RemoteText | undefined> {
    return this.call(request, 1, (reply) => ({ text: reply.text, certainty: certaintyOf(reply) }));
  }

  async choose(request: Omit<RemoteRequest, "maxTokens">, count: number): Promise<number[] | undefined> {
    if (count < 1 || count > LETTERS.length) return undefined;
    return this.call({ ...request, maxTokens: CHOICE_TOKENS }, CHOICE_TOP_LOGPROBS, (reply) =>
      letterProbabilities(reply, count),
    );
  }

  report(): EndpointReport {
    const { role, calls, failures, lastError } = this;
    return { role, url: this.address.shown, model: this.client.model ?? null, calls, failures, lastError };
  }

  stop(): void {
    this.isStopped = true;
    for (const call of this.inFlight) call.abort();
  }

  private async call<Result>(
    request: RemoteRequest,
    topLogprobs: number,
    read: (reply: ChatReply) => Result,
  ): Promise<Result | undefined> {
    const withinMs = Math.min(request.withinMs ?? MAX_TIMER_MS, MAX_TIMER_MS);
    if (this.isStopped || withinMs <= 0 || (hasPicture(request) && !this.takesPictures)) return undefined;
    this.calls++;
    if (this.coolDown.isResting) {
      this.failures++;
      return undefined;
    }
    const call = new AbortController();
    const timer = setTimeout(() => call.abort(), withinMs);
    this.inFlight.add(call);
    try {
      const result = read(await this.client.complete(request, topLogprobs, call.signal));
      this.coolDown.succeeded();
      return result;
    } catch (error) {
      if (this.isStopped) return undefined;
      this.failures++;
      if (call.signal.aborted) this.missedDeadline(withinMs);
      else if (hasPicture(request) && refusesPictures(error)) this.stopSendingPictures(messageOf(error));
      else this.fail(messageOf(error), this.coolDown.failed());
      return undefined;
    } finally {
      clearTimeout(timer);
      this.inFlight.delete(call);
    }
  }

  private missedDeadline(withinMs: number): void {
    const restMs = withinMs >= FAIR_DEADLINE_MS ? this.coolDown.failed() : 0;
    this.fail(`no reply within the ${Math.round(withinMs)} ms that were left`, restMs);
  }

  private stopSendingPictures(cause: string): void {
    if (!this.takesPictures) return;
    this.takesPictures = false;
    this.fail(`it takes no pictures, and will be sent no more (${cause})`, 0);
  }

  private fail(cause: string, restMs: number): void {
    this.lastError = cause;
    const span = restMs > 0 ? ` for the next ${restMs / 1000} s` : "";
    this.onFault(
      new Error(
        `The ${this.role} at ${this.address.shown} failed: ${cause}; using the built-in model${span}`,
      ),
    );
  }
}
