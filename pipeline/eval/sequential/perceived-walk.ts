/** What the models make of each node of a walk, held as the store would hold it. */
import type { RgbImage } from "../../../native/index.ts";
import { cropOf } from "../../../operators/describe/views.ts";
import { REGIONS } from "../../../operators/locate/regions.ts";
import type { Observation } from "../../../operators/locate/spatial-memory.ts";
import type { Viewpoint } from "../../../operators/locate/viewpoint.ts";
import type { VisualTokens } from "../../../operators/models.ts";
import { type PackedRows, packRows } from "../../../operators/packed-rows.ts";
import type { WalkFrame } from "../../poses/walk.ts";
import { ProgressBar } from "../../progress-bar.ts";
import type { Perception } from "./cached-models.ts";

type Perceived = Omit<Observation, "timeMs"> & { packedLooks: PackedRows };

/** A keyframe's id is its node's number. */
export class PerceivedWalk {
  private constructor(
    private readonly nodes: readonly Perceived[],
    readonly keyframeImage: (id: string) => Promise<RgbImage>,
  ) {}

  static async of(
    frames: readonly WalkFrame[],
    models: Perception,
    { maxEdgePx, detects }: { maxEdgePx: number; detects: boolean },
  ): Promise<PerceivedWalk> {
    const nodes: Perceived[] = [];
    const bar = new ProgressBar();
    for (const frame of frames) {
      bar.show("Perceiving", nodes.length, frames.length, "views");
      const image = await frame.image(maxEdgePx);
      const looks: Float32Array[] = [];
      for (const box of REGIONS) looks.push(await models.embedPicture(cropOf(image, box), "deliberate"));
      nodes.push({
        keyframeId: `${nodes.length}`,
        viewpoint: (await frame.viewpoint()) as Viewpoint,
        looks,
        packedLooks: packRows(looks),
        detections: detects ? await models.detect(image, "deliberate") : undefined,
        tokens: await models.see(image, "deliberate"),
      });
    }
    bar.end();
    return new PerceivedWalk(nodes, (id) => (frames[Number(id)] as WalkFrame).image(maxEdgePx));
  }

  at(node: number | string): Perceived {
    return this.nodes[Number(node)] as Perceived;
  }

  viewpoint(id: string): Viewpoint {
    return this.at(id).viewpoint;
  }

  regionVectors(id: string): PackedRows {
    return this.at(id).packedLooks;
  }

  visualTokens(id: string): VisualTokens | undefined {
    return this.at(id).tokens;
  }
}
