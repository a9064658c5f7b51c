/** The stream's save and its offloaded frames. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { KvBlock } from "../../native/index.ts";
import type { CacheLayer } from "../../operators/retain/stream-decoder.ts";
import type {
  OpenSave,
  SavedStream,
  Shelf,
  ShelvedFrame,
  StreamStorage,
} from "../../operators/retain/stream-storage.ts";
import { bytesOf, floatsOf } from "./bytes.ts";
import { commit, openTables, type Tables } from "./database.ts";

/** The row `meta.stream`. */
interface SaveRow extends Omit<SavedStream, "notes" | "pruning"> {
  save: number;
  notes: (Omit<SavedStream["notes"][number], "looks"> & { float32Looks: Uint8Array[] })[];
  pruning: { float32Means: Uint8Array[]; frames: number };
}

export class StreamStore implements StreamStorage {
  constructor(
    private readonly tables: Tables,
    private readonly folder: string,
  ) {}

  put(frames: readonly (ShelvedFrame & Pick<KvBlock, "bytes">)[], maxBytes: number): Promise<void> {
    return commit(this.tables, this.folder, ({ offloadBlocks, offloadIndex, meta }) => {
      let totalBytes = this.bytes();
      const remove = (frame: number): void => {
        totalBytes -= offloadIndex.get(frame)?.bytes ?? 0;
        offloadIndex.removeSync(frame);
        offloadBlocks.removeSync(frame);
      };
      for (const { frame, keyframeId, tokens, keySum, looks, bytes } of frames) {
        // After a crash, frames since the last save come again.
        remove(frame);
        offloadBlocks.putSync(frame, bytes);
        offloadIndex.putSync(frame, {
          keyframeId,
          tokens,
          bytes: bytes.length,
          float32KeySum: bytesOf(keySum),
          float32Looks: looks.map(bytesOf),
        });
        totalBytes += bytes.length;
      }
      for (const frame of [...offloadIndex.getKeys()]) {
        if (totalBytes <= maxBytes) break;
        remove(frame);
      }
      meta.putSync("offloadBytes", totalBytes);
    });
  }

  index(): Iterable<ShelvedFrame> {
    return this.tables.offloadIndex.getRange().map(({ key: frame, value: row }) => ({
      frame,
      keyframeId: row.keyframeId,
      tokens: row.tokens,
      keySum: floatsOf(row.float32KeySum),
      looks: row.float32Looks.map(floatsOf),
    }));
  }

  block(frame: number): Uint8Array | undefined {
    return this.tables.offloadBlocks.get(frame);
  }

  bytes(): number {
    return (this.tables.meta.get("offloadBytes") as number | undefined) ?? 0;
  }

  openSave(): OpenSave | undefined {
    const { root, meta, streamLayers } = this.tables;
    if (!meta.doesExist("stream")) return undefined;
    const { save, notes, pruning, ...rest } = meta.get("stream") as SaveRow;
    const saved = {
      ...rest,
      notes: notes.map(({ float32Looks, ...note }) => ({ ...note, looks: float32Looks.map(floatsOf) })),
      pruning: { means: pruning.float32Means.map(floatsOf), frames: pruning.frames },
    };
    // The snapshot that the row came from: it is renewed only between turns of the event loop.
    const transaction = root.useReadTransaction();
    return {
      saved,
      layer: (layer: number): CacheLayer => {
        const row = streamLayers.get([save, layer], { transaction });
        if (!row) throw new Error(`layer ${layer} is missing`);
        return row;
      },
      [Symbol.dispose]: (): void => transaction.done(),
    };
  }

  /** A layer at a time, so that it needs no second copy of the cache in RAM. */
  async save(
    saved: SavedStream,
    layerAt: (layer: number) => Promise<CacheLayer>,
    isNew: boolean = false,
  ): Promise<void> {
    const [[lastSave] = [0]] = this.tables.streamLayers.getKeys({ reverse: true, limit: 1 });
    const save = lastSave + 1;
    for (let layer = 0; layer < saved.layers; layer++) {
      const row = await layerAt(layer);
      await commit(this.tables, this.folder, ({ streamLayers }) => streamLayers.putSync([save, layer], row));
    }
    const row: SaveRow = {
      ...saved,
      save,
      notes: saved.notes.map(({ looks, ...note }) => ({ ...note, float32Looks: looks.map(bytesOf) })),
      pruning: { float32Means: saved.pruning.means.map(bytesOf), frames: saved.pruning.frames },
    };
    await commit(this.tables, this.folder, ({ streamLayers, offloadBlocks, offloadIndex, meta }) => {
      meta.putSync("stream", row);
      for (const key of [...streamLayers.getKeys()]) if (key[0] !== save) streamLayers.removeSync(key);
      if (!isNew) return;
      for (const table of [offloadBlocks, offloadIndex]) table.clearSync();
      meta.removeSync("offloadBytes");
    });
  }
}

/** For a stream that is not the store's own. Its files are unlinked at once, so that even a crash leaves none. */
export async function openScratchShelf(): Promise<Shelf & AsyncDisposable> {
  const folder = await mkdtemp(join(tmpdir(), "lookback-offload-"));
  const tables = await openTables(folder, "write").finally(() => rm(folder, { recursive: true }));
  return Object.assign(new StreamStore(tables, folder), {
    [Symbol.asyncDispose]: (): Promise<void> => tables.root.close(),
  });
}
