/** Has the model answer a question from the views of one place. */
import type { PictureSource } from "../describe/pictures.ts";
import { cropOf } from "../describe/views.ts";
import { dot, softmax } from "../maths.ts";
import type { PromptPicture, SearchEncoders } from "../models.ts";
import { chooseInSteps } from "../recall/choose.ts";
import { POINTS_PER_PICTURE_COSINE } from "../recall/retrieve.ts";
import { writeBriefly } from "../recall/speak.ts";
import type { Plan } from "../recall/understand.ts";
import { type Reading, readingOf } from "../recall/verdict.ts";
import { shownOf } from "./presence.ts";
import { REGIONS } from "./regions.ts";
import type { ScoredView } from "./score-views.ts";
import type { Box } from "./viewpoint.ts";

export type Looker = PictureSource & { models: SearchEncoders };

/** What a point of SigLIP's match adds to a choice's log-odds. */
const LOG_ODDS_PER_POINT: number = 0.1;

/** Ever better readings. A choice gets a look at the whole view, and then a closer one. */
export async function* readView(
  source: Looker,
  { timeless, choices, parsed }: Plan,
  best: ScoredView,
  leftMs: () => number,
): AsyncGenerator<{ reading: Reading; partial?: boolean }> {
  const { models } = source;
  const whole = await shownOf(source, best.view);
  if (!choices) {
    const [text, replyStart] = parsed.whereIs
      ? [`Where exactly is the ${parsed.whereIs}?`, `The ${parsed.whereIs}`]
      : [`${timeless}\nGive a very brief answer.`, ""];
    const written = await writeBriefly(models, { parts: [whole, text], replyStart }, leftMs);
    if (written) yield written;
    return;
  }
  let logOdds: number[] = [];
  for (const choice of choices) {
    const cue = await models.embedPhrase(`${parsed.subject ?? parsed.topic} ${choice.toLowerCase()}`);
    const points = POINTS_PER_PICTURE_COSINE * Math.max(...best.view.looks.map((look) => dot(look, cue)));
    logOdds.push(LOG_ODDS_PER_POINT * points);
  }
  for (const isClose of best.region === 0 ? [false] : [false, true]) {
    const before = logOdds;
    const picture = isClose ? await closeUpOf(source, best) : whole;
    for await (const { probabilities = [] } of chooseInSteps(models, [picture], timeless, choices)) {
      logOdds = probabilities.map((share, choice) => Math.log(share) + (before[choice] as number));
      yield { reading: readingOf(choices, softmax(logOdds)) };
    }
  }
}

async function closeUpOf({ memory, models }: Looker, { view, region }: ScoredView): Promise<PromptPicture> {
  const crop = cropOf(await memory.keyframeImage(view.keyframeId), REGIONS[region] as Box);
  return { id: `${view.keyframeId}#${region}`, tokens: await models.see(crop, "question") };
}
