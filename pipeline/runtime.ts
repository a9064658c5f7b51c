import type { Logger } from "pino";
import type { Config } from "./config/schema.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import { modelStamps } from "./inference/manifests.ts";
import { type RunningModels, startModels } from "./inference/running-models.ts";
import { StoreReader } from "./store/reader.ts";
import { StoreWriter } from "./store/writer.ts";

/** An open store with its models loaded. Disposing of it stops its engines, then the models, then the store. */
export class Runtime implements AsyncDisposable {
  private readonly engines: Engine[] = [];

  private constructor(
    private readonly config: Config,
    private readonly log: Logger,
    readonly memory: StoreReader,
    readonly models: RunningModels,
  ) {}

  /** The store comes first, so that a fault in it is reported before the models take time to load. */
  static async open(config: Config, log: Logger, mode: "read" | "write"): Promise<Runtime> {
    const memory = await (mode === "write" ? StoreWriter : StoreReader).open(
      config.store,
      modelStamps(config.models),
    );
    try {
      memory.checkEncoders();
      return new Runtime(config, log, memory, await startModels(config.models, log, mode === "write"));
    } catch (error) {
      await memory.close();
      throw error;
    }
  }

  startEngine(options: Pick<EngineOptions, "cameras" | "realTime"> = {}): Engine {
    const { config, log, memory, models } = this;
    const engine = new Engine({ config, log, memory, models, ...options });
    this.engines.push(engine);
    return engine;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.engines.map((engine) => engine.stop()));
    this.models.stop();
    await this.memory.close();
  }
}
