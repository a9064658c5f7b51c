/** Has the model answer a question from the views of one place. */
import { softmax } from "../maths.ts";
import { dotsWith } from "../packed-rows.ts";
import { chooseInSteps } from "../recall/choose.ts";
import { POINTS_PER_PICTURE_COSINE } from "../recall/retrieve.ts";
import { writeBriefly } from "../recall/speak.ts";
import type { Plan } from "../recall/understand.ts";
import { type Reading, readingOf } from "../recall/verdict.ts";
import type { ScoredView } from "./score-views.ts";
import { closeUpOf, type Seeker, shownOf } from "./show-view.ts";

/** What a point of SigLIP's match adds to a choice's log-odds. */
const LOG_ODDS_PER_POINT: number = 0.1;
/** With less time left, the stored tokens of the whole view are used. */
const CLOSE_UP_NEEDS_MS: number = 5000;

/** Ever better readings. A close-up is read better than the whole view, but "where" in words needs the surroundings. */
export async function* readView(
  source: Seeker,
  { timeless, choices, parsed }: Plan,
  best: ScoredView,
): AsyncGenerator<{ reading: Reading; partial?: boolean }> {
  const { models, leftMs } = source;
  const isClose = (choices || !parsed.whereIs) && leftMs() >= CLOSE_UP_NEEDS_MS;
  const picture = await (isClose ? closeUpOf(source, best) : shownOf(source, best.view));
  if (!choices) {
    const [text, replyStart] = parsed.whereIs
      ? [`Where exactly is the ${parsed.whereIs}?`, `The ${parsed.whereIs}`]
      : [`${timeless}\nGive a very brief answer.`, ""];
    const written = await writeBriefly(models, { parts: [picture, text], replyStart }, leftMs);
    if (written) yield written;
    return;
  }
  const leaning: number[] = [];
  for (const choice of choices) {
    const cue = await models.embedPhrase(`${parsed.topic} ${choice.toLowerCase()}`);
    const points = POINTS_PER_PICTURE_COSINE * Math.max(...dotsWith(best.view.looks, cue));
    leaning.push(LOG_ODDS_PER_POINT * points);
  }
  for await (const { probabilities = [] } of chooseInSteps(models, [picture], timeless, choices)) {
    const logOdds = probabilities.map((share, choice) => Math.log(share) + (leaning[choice] as number));
    yield { reading: readingOf(choices, softmax(logOdds)) };
  }
}
