/** The caller's tag for a request, returned on its reply. */
export type Transaction = string | number;

/** What was said, or noted. */
export interface Spoken {
  start: string;
  end: string;
  speaker: string | null;
  text: string;
}

/** Each list has the most salient first. */
export interface Facets {
  actions: string[];
  objects: string[];
  people: string[];
  place: string | null;
}

/** One remembered event. Times are ISO 8601 in UTC. */
export interface Evidence extends Facets {
  id: string;
  camera: string;
  start: string;
  end: string;
  /** Its description, then its captions and speech in time order. */
  text: string;
  speech: Spoken[];
  /** Ids for the `keyframe` verb. */
  keyframes: string[];
  /** Where the event lies in its video file; null when the camera was live. */
  source: { file: string; startS: number; endS: number } | null;
}

export interface Answer {
  /** False means "not seen": then `choice` is null and `evidence` is empty. */
  found: boolean;
  answer: string;
  /** An index into the request's `choices`. */
  choice: number | null;
  confidence: number;
  /** The deadline came first, so this is the best answer found by then. */
  partial: boolean;
  tookMs: number;
  lastSeen: string | null;
  /** In the frame of the poses given. */
  positionM: [x: number, y: number, z: number] | null;
  /** Best first, at most 5. */
  evidence: Evidence[];
}

export interface KeyframeReply {
  id: string;
  camera: string;
  time: string;
  width: number;
  height: number;
  mimeType: "image/jpeg";
  base64: string;
}

export interface TimelineReply {
  /** In time order. */
  events: Evidence[];
  /** The limit cut off other events that match. */
  more: boolean;
}

export interface SearchReply extends Pick<Answer, "partial" | "tookMs"> {
  /** False if even the best event is probably about something else. */
  found: boolean;
  /** Best first. */
  events: Evidence[];
}

export interface SummaryPart extends Facets {
  start: string;
  end: string;
  events: number;
  text: string;
  /** The events that `text` quotes. */
  eventIds: string[];
  /** Plans, promises and placements, word for word. */
  speech: Spoken[];
}

export interface SummaryReply extends Facets {
  from: string;
  to: string;
  events: number;
  /** One line for each highlight, after its local time. Empty if nothing is remembered of the span. */
  text: string;
  /** In time order, each of 3 minutes, 10 minutes or an hour. */
  parts: SummaryPart[];
  /** The span goes on after the last part. */
  more: boolean;
}

export interface OkReply<Data = object> {
  transaction?: Transaction;
  status: "ok";
  data: Data;
}

export interface ErrorReply {
  transaction?: Transaction;
  status: "error";
  error: string;
}

export type Reply<Data = object> = OkReply<Data> | ErrorReply;

export function okReply<Data>(data: Data, transaction?: Transaction): OkReply<Data> {
  return { ...tagOf(transaction), status: "ok", data };
}

export function errorReply(error: string, transaction?: Transaction): ErrorReply {
  return { ...tagOf(transaction), status: "error", error };
}

function tagOf(transaction: Transaction | undefined): { transaction?: Transaction } {
  return transaction === undefined ? {} : { transaction };
}
