/** Hybrid retrieval: what keyframes look like, what descriptions mean, and the words that they use. */
import { sum } from "../maths.ts";
import type { MemoryReader } from "../memory.ts";
import type { SearchEncoders } from "../models.ts";
import { keywordsOf } from "./keywords.ts";
import type { Question, Sighting } from "./verdict.ts";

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
const MAX_EVENTS_PER_WORD: number = 256;
const MAX_QUERY_WORDS: number = 16;

type Scores = ReadonlyMap<string, number>;

/** Best first. */
export async function retrieve(
  { memory, models }: Searcher,
  { question, untilMs, reads }: Question,
  topic: string,
): Promise<Sighting[]> {
  const texts = await memory.searchTexts(
    await models.embedText(topic, "question"),
    MAX_TEXT_MATCHES,
    untilMs,
  );
  const byText: Scores = new Map(texts.matches.map(({ eventId, score }) => [eventId, score]));
  const byWords = wordScores(memory, topic, untilMs, texts.searched);
  const pictures =
    reads !== "text"
      ? await memory.searchPictures(await pictureQuery(models, question, topic), MAX_PICTURE_MATCHES, untilMs)
      : [];
  const byPicture: Scores = new Map(pictures.map(({ keyframeId, score }) => [keyframeId, score]));

  // What a search left out scores no better than the last thing that it gave.
  const pictureFloor = pictures.at(-1)?.score ?? 0;
  const textFloor = texts.matches.at(-1)?.score ?? 0;
  const eventIds = [...pictures.map((match) => match.eventId), ...byText.keys(), ...byWords.keys()];
  return rank(
    memory,
    eventIds,
    untilMs,
    (eventId, keyframeId) =>
      POINTS_PER_PICTURE_COSINE * (byPicture.get(keyframeId) ?? pictureFloor) +
      POINTS_PER_TEXT_COSINE * (byText.get(eventId) ?? textFloor) +
      POINTS_FOR_ALL_WORDS * (byWords.get(eventId) ?? 0),
  );
}

/** Needs no model, so it is ready at once. */
export function retrieveByWords(memory: MemoryReader, topic: string, untilMs: number): Sighting[] {
  const byWords = wordScores(memory, topic, untilMs, MAX_EVENTS_PER_WORD);
  return rank(memory, [...byWords.keys()], untilMs, (eventId) => byWords.get(eventId) ?? 0);
}

/** For a question with no topic, such as "What am I doing?". */
export function newestSightings(memory: MemoryReader, untilMs: number): Sighting[] {
  const eventIds = memory.timeline({ toMs: untilMs, limit: 2 }).map((event) => event.id);
  return rank(memory, eventIds, untilMs, () => 0);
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

/** The share of the topic's words that each event has, weighted by rarity as in BM25 (Robertson and Spärck Jones). */
function wordScores(memory: MemoryReader, topic: string, untilMs: number, describedEvents: number): Scores {
  const postings = keywordsOf(topic)
    .slice(0, MAX_QUERY_WORDS)
    .map((word) => memory.eventsWithWord(word, MAX_EVENTS_PER_WORD, untilMs));
  const rarityOf = ({ length }: string[]): number =>
    Math.log(1 + (Math.max(describedEvents - length, 0) + 0.5) / (length + 0.5));
  const total = sum(postings.map(rarityOf));
  const scores = new Map<string, number>();
  for (const eventIds of postings) {
    for (const id of eventIds) scores.set(id, (scores.get(id) ?? 0) + rarityOf(eventIds) / total);
  }
  return scores;
}

/** Of equals, the newer comes first. */
function rank(
  memory: MemoryReader,
  eventIds: readonly string[],
  untilMs: number,
  scoreOf: (eventId: string, keyframeId: string) => number,
): Sighting[] {
  return [...new Set(eventIds)]
    .flatMap((id) => memory.event(id, untilMs) ?? [])
    .flatMap((event) =>
      event.keyframes.map((keyframe) => ({ event, keyframe, score: scoreOf(event.id, keyframe.id) })),
    )
    .sort((a, b) => b.score - a.score || b.keyframe.timeMs - a.keyframe.timeMs);
}
