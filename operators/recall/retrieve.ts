/** Hybrid retrieval: what keyframes look like, what descriptions mean, and the words that they use. */
import type { MemoryReader, TextIndex } from "../memory.ts";
import type { SearchEncoders } from "../models.ts";
import { rarityOf, termsOf } from "./terms.ts";
import type { Sighting } from "./verdict.ts";

export interface Bounds {
  fromMs: number;
  toMs: number;
}

export interface Searcher {
  memory: MemoryReader;
  models: SearchEncoders;
}

/** Scores are in points: one is a hundredth of picture similarity. Descriptions weigh less, since they invent things. */
export const POINTS_PER_PICTURE_COSINE: number = 100;
const POINTS_PER_TEXT_COSINE: number = 4;
const POINTS_FOR_ALL_WORDS: number = 1.5;

const MAX_PICTURE_MATCHES: number = 256;
const MAX_TEXT_MATCHES: number = 64;
const MAX_WORD_MATCHES: number = 256;
const NEWEST_EVENTS: number = 2;
const MAX_QUERY_WORDS: number = 16;

type Scores = ReadonlyMap<string, number>;

/** Best first. */
export async function retrieve(
  { memory, models }: Searcher,
  question: string,
  topic: string,
  bounds: Bounds,
): Promise<Sighting[]> {
  const query = await pictureQuery(models, question, topic);
  const pictures = await memory.searchPictures(query, MAX_PICTURE_MATCHES, bounds.toMs, bounds.fromMs);
  const byPicture: Scores = new Map(pictures.map(({ keyframeId, score }) => [keyframeId, score]));
  // What a search left out scores no better than the last thing that it gave.
  const pictureFloor = pictures.at(-1)?.score ?? 0;

  const index = memory.textIndex(bounds.toMs, "all");
  const meaning = await models.embedText(topic, "question");
  const isInSpan = (place: number): boolean => (index.startsMs[place] as number) >= bounds.fromMs;
  const nearest = await index.nearest(meaning, MAX_TEXT_MATCHES, isInSpan);
  const byWords = wordScores(index, topic, bounds.fromMs);
  const eventIds = new Set([
    ...pictures.map((match) => match.eventId),
    ...nearest.map((place) => index.eventId(place)),
    ...byWords.keys(),
  ]);
  const sightings = sightingsOf(memory, eventIds, bounds.toMs, (eventId) => {
    const place = index.placeOf(eventId);
    const similarity = place === undefined ? 0 : index.similarity(meaning, place);
    return POINTS_PER_TEXT_COSINE * similarity + POINTS_FOR_ALL_WORDS * (byWords.get(eventId) ?? 0);
  });
  return bestFirst(
    sightings
      .filter(({ keyframe }) => keyframe.timeMs >= bounds.fromMs || byPicture.has(keyframe.id))
      .map((sighting) => ({
        ...sighting,
        score:
          sighting.score + POINTS_PER_PICTURE_COSINE * (byPicture.get(sighting.keyframe.id) ?? pictureFloor),
      })),
  );
}

/** For a question with no topic, such as "What am I doing?". */
export function newestSightings(memory: MemoryReader, { fromMs, toMs }: Bounds): Sighting[] {
  const eventIds = new Set<string>();
  for (const { id } of memory.eventsIn({ fromMs, toMs, sightedOnly: true }, true)) {
    if (memory.event(id, toMs)?.keyframes.length && eventIds.add(id).size === NEWEST_EVENTS) break;
  }
  return bestFirst(sightingsOf(memory, eventIds, toMs, () => 0));
}

/** The mean of two phrasings finds more than either. */
export async function pictureQuery(
  models: SearchEncoders,
  question: string,
  topic: string,
): Promise<Float32Array> {
  const [whole, bare] = [await models.embedPhrase(question), await models.embedPhrase(topic)];
  return whole.map((value, index) => (value + (bare[index] as number)) / 2);
}

/** The events with the largest share of the topic's words, weighted by rarity, best and then newest first. It needs no model. */
export function wordScores(index: TextIndex, topic: string, fromMs: number): Scores {
  const terms = termsOf(index, topic, MAX_QUERY_WORDS);
  const total = rarityOf(terms);
  const matches: { place: number; share: number }[] = [];
  for (let place = index.startsMs.length - 1; (index.startsMs[place] ?? Number.NaN) >= fromMs; place--) {
    let share = 0;
    for (const { counts, rarity } of terms) if (counts[place]) share += rarity / total;
    if (share > 0) matches.push({ place, share });
  }
  const best = matches.sort((a, b) => b.share - a.share).slice(0, MAX_WORD_MATCHES);
  return new Map(best.map(({ place, share }) => [index.eventId(place), share]));
}

function sightingsOf(
  memory: MemoryReader,
  eventIds: Iterable<string>,
  untilMs: number,
  scoreOf: (eventId: string) => number,
): Sighting[] {
  return [...eventIds].flatMap((id) => {
    const event = memory.event(id, untilMs);
    const score = event?.keyframes.length ? scoreOf(id) : 0;
    return event?.keyframes.map((keyframe) => ({ event, keyframe, score })) ?? [];
  });
}

/** Of equals, the newer comes first. */
function bestFirst(sightings: Sighting[]): Sighting[] {
  return sightings.sort((a, b) => b.score - a.score || b.keyframe.timeMs - a.keyframe.timeMs);
}
