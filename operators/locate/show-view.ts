/** Puts a remembered view before the model. */
import { type PictureSource, pictureOf } from "../describe/pictures.ts";
import { cropOf } from "../describe/views.ts";
import type { PromptPicture, SearchEncoders } from "../models.ts";
import { REGIONS } from "./regions.ts";
import type { ScoredView, SearchableView } from "./score-views.ts";
import type { MapReader } from "./spatial-memory.ts";
import type { Box } from "./viewpoint.ts";

/** What it takes to search a map for one question. */
export type Seeker = PictureSource & {
  memory: Pick<MapReader, "viewpoint">;
  models: SearchEncoders;
  leftMs(): number;
};

export async function shownOf(
  source: PictureSource,
  { keyframeId, remains }: SearchableView,
): Promise<PromptPicture> {
  if (!remains) return pictureOf(source, keyframeId, "question");
  const tokens = remains();
  // Equal ids promise equal tokens, and these change as they age.
  return { id: `${keyframeId}/${[...new Set(tokens.scales)].join()}`, tokens };
}

/** Its best region alone. This takes a run of the vision tower. */
export async function closeUpOf(source: PictureSource, { view, region }: ScoredView): Promise<PromptPicture> {
  if (region === 0) return shownOf(source, view);
  const crop = cropOf(await source.memory.keyframeImage(view.keyframeId), REGIONS[region] as Box);
  return { id: `${view.keyframeId}#${region}`, tokens: await source.models.see(crop, "question") };
}
