import { randomBytes, randomUUID } from "node:crypto";
import { z } from "zod";
import { InputError, messageOf } from "../errors.ts";
import { MAX_REQUEST_BYTES, OVERSIZE_ERROR } from "../protocol/dispatch.ts";
import { quoted } from "../protocol/fields.ts";
import { errorReply, okReply, type Reply, type Transaction } from "../protocol/replies.ts";
import { parseStatusRequest } from "../protocol/requests.ts";
import { type Connection, type Incoming, openConnection } from "./connection.ts";
import { brokerAddressOf, checkedTopics, type MqttOptions } from "./options.ts";
import { type Topics, topicNameSchema } from "./topics.ts";
import { waitAtMost } from "./wait.ts";

/** A retained message follows its subscription at once; this allows for a slow link or a device starting. */
const AVAILABILITY_WAIT_MS: number = 2000;
const MAX_PENDING_REQUESTS: number = 64;

const replySchema: z.ZodType<Reply & { transaction: string }> = z.discriminatedUnion("status", [
  z.object({ transaction: z.string(), status: z.literal("ok"), data: z.looseObject({}) }),
  z.object({ transaction: z.string(), status: z.literal("error"), error: z.string() }),
]);

export interface DeviceClient {
  /**
   * Resolves with the device's reply, an error reply included, which carries the body's own transaction.
   * Rejects when no reply can come: on a time-out, or when the device or the broker goes away.
   */
  request(verb: string, body: object, timeoutMs: number): Promise<Reply>;
  close(): Promise<void>;
}

/** Rejects unless the broker answers and the device is online there. */
export async function connectToDevice(options: MqttOptions): Promise<DeviceClient> {
  const address = brokerAddressOf(options);
  const topics = checkedTopics(options);
  const clientId = `lookbackask${randomBytes(6).toString("hex")}`;
  const connection = await openConnection({ address, protocolVersion: options.protocolVersion, clientId });
  const client = new RemoteDevice(connection, topics, options.device, address.url);
  try {
    await client.start();
  } catch (error) {
    await client.close();
    throw error;
  }
  return client;
}

/** Uses fixed topics and transactions alone, because the device may be on 3.1.1 while we are on 5. */
class RemoteDevice implements DeviceClient {
  readonly #connection: Connection;
  readonly #topics: Topics;
  readonly #name: string;
  readonly #url: string;
  readonly #pending: Map<string, { resolve(reply: Reply): void; reject(error: Error): void }> = new Map();
  /** Why a request cannot be answered now, if it cannot. */
  #fault: string | undefined;
  #onAvailability: () => void = (): void => {};

  constructor(connection: Connection, topics: Topics, device: string, url: string) {
    this.#connection = connection;
    this.#topics = topics;
    this.#name = `device ${JSON.stringify(device)}`;
    this.#url = url;
    this.#fault = `no ${this.#name} at ${url} (nothing on ${topics.available}): check --device and that it runs`;
    connection.onMessage((message) => this.#receive(message));
    void connection.closed.then((reason) => this.#fail(`lost the MQTT broker at ${url} (${reason})`));
  }

  async start(): Promise<void> {
    const heard = new Promise<void>((resolve) => {
      this.#onAvailability = resolve;
    });
    await this.#connection.subscribe(this.#topics.response("+"));
    await this.#connection.subscribe(this.#topics.available);
    await waitAtMost(AVAILABILITY_WAIT_MS, heard);
    if (this.#fault) throw new Error(this.#fault);
  }

  async request(verb: string, body: object, timeoutMs: number): Promise<Reply> {
    if (this.#fault) throw new Error(this.#fault);
    if (!topicNameSchema.safeParse(verb).success) throw new InputError(`unknown verb ${quoted(verb)}`);
    if (this.#pending.size >= MAX_PENDING_REQUESTS) {
      throw new Error(`${MAX_PENDING_REQUESTS} requests already wait for ${this.#name}`);
    }
    // The device never sees the caller's transaction, so it is checked here.
    let transaction: Transaction | undefined;
    try {
      ({ transaction } = parseStatusRequest({
        transaction: "transaction" in body ? body.transaction : null,
      }));
    } catch (error) {
      return errorReply(messageOf(error));
    }
    // Every client hears every reply, and callers' own transactions may collide.
    const id = randomUUID();
    const payload = JSON.stringify({ ...body, transaction: id });
    const reply =
      Buffer.byteLength(payload) > MAX_REQUEST_BYTES
        ? errorReply(OVERSIZE_ERROR)
        : await this.#exchange(verb, id, payload, timeoutMs);
    return reply.status === "ok" ? okReply(reply.data, transaction) : errorReply(reply.error, transaction);
  }

  close(): Promise<void> {
    this.#fail(`the connection to ${this.#name} is closed`);
    return this.#connection.close();
  }

  async #exchange(verb: string, id: string, payload: string, timeoutMs: number): Promise<Reply> {
    const replied = new Promise<Reply>((resolve, reject) => {
      this.#pending.set(id, { resolve, reject });
      this.#connection
        .publish({ topic: this.#topics.request(verb), payload, expiryS: Math.ceil(timeoutMs / 1000) })
        .catch((error: Error) => reject(new Error(`cannot send to ${this.#name} (${error.message})`)));
    });
    const reply = await waitAtMost(timeoutMs, replied).finally(() => this.#pending.delete(id));
    if (!reply) throw new Error(`${this.#name} did not reply within ${timeoutMs / 1000} s`);
    return reply;
  }

  #receive({ topic, payload }: Incoming): void {
    if (topic === this.#topics.available) {
      if (payload.toString() === "online") this.#fault = undefined;
      else this.#fail(`${this.#name} at ${this.#url} is offline`);
      this.#onAvailability();
      return;
    }
    const reply = replySchema.safeParse(jsonOrNothing(payload)).data;
    if (reply) this.#pending.get(reply.transaction)?.resolve(reply);
  }

  #fail(fault: string): void {
    this.#fault = fault;
    for (const { reject } of this.#pending.values()) reject(new Error(fault));
  }
}

function jsonOrNothing(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return undefined;
  }
}
