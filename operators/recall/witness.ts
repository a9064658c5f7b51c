import type { PictureSource } from "../describe/pictures.ts";
import type { SpatialKind } from "../locate/spatial-memory.ts";
import type { MemoryEvent, MemoryReader } from "../memory.ts";
import type { LargeModels } from "../models.ts";
import type { RemoteModel } from "../remote-model.ts";
import type { StreamKeeper } from "../retain/stream-keeper.ts";
import type { Stage } from "./signals.ts";
import type { Grounds, Reading } from "./verdict.ts";

export interface AnswerContext extends PictureSource {
  memory: MemoryReader;
  models: LargeModels;
  stream?: Pick<StreamKeeper, "view"> | undefined;
  reasoner?: RemoteModel | undefined;
  stages: readonly Stage[];
  /** The spatial memory that answers. Without one, none does. */
  spatialKind?: SpatialKind | undefined;
}

/** One moment at which the thing asked about was seen or told of. */
export interface Mention {
  startMs: number;
  endMs: number;
  event: MemoryEvent;
  /** Set if it tells of the thing beginning or ending. */
  edge?: "start" | "end" | undefined;
}

export interface Testimony {
  reading: Reading;
  /** Set if it rests on other grounds than the witness first gave. */
  grounds?: Grounds;
  /** Time ran out. */
  partial?: boolean;
}

/** What one kind of memory has found for a question: sight, the map, or what was told. */
export interface Witness extends Grounds {
  /** The probability that it has come across what the question is about. */
  presence: number;
  /** The moment that its best evidence shows. */
  best: Mention;
  /** What was said of that moment, if anything. */
  quote?: string;
  /** Every like moment, in time order. */
  mentions(): Mention[];
  /** Mentions this close together are one occasion. */
  sameOccasionMs: number;
  /** For a bigger model to read and look at. */
  facts: readonly string[];
  keyframeIds: readonly string[];
  /** Ever better answers, from the built-in models. */
  testify(leftMs: () => number): AsyncGenerator<Testimony>;
}
