/** A bigger model that the user has pointed Lookback at. Any call may fail, so each caller needs a fall-back. */
import type { RgbImage } from "../native/index.ts";

export interface RemoteRequest {
  /** The system message. */
  instruction: string;
  /** The user's turn. Neighbouring texts are joined with nothing between them. */
  parts: readonly (string | RgbImage)[];
  maxTokens: number;
  /** Bounds all attempts together. */
  withinMs?: number;
}

export interface RemoteText {
  text: string;
  /** The geometric mean of the tokens' probabilities, or 0.5 if the server does not give them. */
  certainty: number;
}

export interface RemoteModel {
  /** How much memory a prompt may hold. */
  readonly contextChars: number;
  /**
   * Turns false if the server refuses a picture. While it is false, a request with a picture is not sent and
   * gives undefined: asked about pictures that it cannot see, a model makes them up.
   */
  readonly takesPictures: boolean;
  /** Undefined if the endpoint failed; the caller then uses the built-in model. Never rejects. */
  write(request: RemoteRequest): Promise<RemoteText | undefined>;
  /**
   * One probability for each of the first `count` letters A, B, ..., at most 26. The request must list the
   * options and ask for a letter. A reply with no valid letter is a failure.
   */
  choose(request: Omit<RemoteRequest, "maxTokens">, count: number): Promise<number[] | undefined>;
}
