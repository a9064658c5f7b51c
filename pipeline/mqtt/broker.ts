import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { Aedes } from "aedes";
import { InputError, messageOf } from "../errors.ts";
import { MAX_PACKET_BYTES, packetSizeCheck } from "./packet-limit.ts";

const MAX_CLIENTS: number = 128;
/** A subscriber that stops reading holds up the others, so it is dropped after this long. */
const DRAIN_TIMEOUT_MS: number = 5000;
const FREE_PORT_ATTEMPTS: number = 5;

export interface EmbeddedBroker {
  url: string;
  close(): Promise<void>;
}

/** Starts an MQTT 3.1.1 broker that only this machine can reach. Port 0 picks a free port. */
export async function startEmbeddedBroker(port: number): Promise<EmbeddedBroker> {
  const aedes = await Aedes.createBroker({ drainTimeout: DRAIN_TIMEOUT_MS });
  const closeAedes = (): Promise<void> => new Promise((resolve) => aedes.close(resolve));
  const sockets = new Set<Socket>();

  function accept(socket: Socket): void {
    if (sockets.size >= MAX_CLIENTS) {
      socket.destroy();
      return;
    }
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
    aedes.handle(socket);
    // aedes has no size limit. It pulls with read(), so this listener sees each chunk and starts no flow.
    const fits = packetSizeCheck(MAX_PACKET_BYTES);
    socket.on("data", (chunk: Buffer) => {
      if (!fits(chunk)) socket.destroy();
    });
  }

  const servers = await listenOnLoopback(port, accept).catch(async (error: unknown) => {
    await closeAedes();
    throw explained(error, port);
  });
  return {
    url: `mqtt://127.0.0.1:${portOf(servers[0])}`,
    async close(): Promise<void> {
      const stopped = Promise.all(servers.map(stop));
      for (const socket of sockets) socket.destroy();
      await Promise.all([stopped, closeAedes()]);
    },
  };
}

/** Listens on 127.0.0.1 and ::1, since "localhost" may mean either. */
async function listenOnLoopback(
  port: number,
  accept: (socket: Socket) => void,
): Promise<[Server, ...Server[]]> {
  for (let attempt = 1; ; attempt++) {
    const ipv4 = await listen("127.0.0.1", port, accept);
    try {
      return [ipv4, await listen("::1", portOf(ipv4), accept)];
    } catch (error) {
      // Any other failure means that the machine has no IPv6.
      if (codeOf(error) !== "EADDRINUSE") return [ipv4];
      await stop(ipv4);
      if (port !== 0 || attempt === FREE_PORT_ATTEMPTS) throw error;
    }
  }
}

async function listen(host: string, port: number, accept: (socket: Socket) => void): Promise<Server> {
  const server = createServer({ noDelay: true }, accept);
  await once(server.listen(port, host), "listening");
  // A failed accept() costs that one client; unheard, the event would end the process.
  return server.on("error", () => {});
}

function stop(server: Server): Promise<void> {
  return new Promise((resolve) => server.close(() => resolve()));
}

function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

function explained(error: unknown, port: number): InputError {
  return new InputError(
    codeOf(error) === "EADDRINUSE"
      ? `port ${port} is in use: choose another with --mqtt-port, or, if a broker runs there, ` +
          `use it with --mqtt mqtt://localhost:${port}`
      : `cannot start a broker on port ${port} (${messageOf(error)}): choose another with --mqtt-port, ` +
          "or use your own broker with --mqtt URL",
  );
}
