/** The ways in which one request fails. Any other error is not worth a second attempt. */

/** No reply came, or only part of one. */
export class NetworkFault extends Error {
  override readonly name: string = "NetworkFault";
}

/** The server replied with an error status. */
export class Refusal extends Error {
  override readonly name: string = "Refusal";

  constructor(
    readonly status: number,
    /** The server's own words. */
    readonly reason: string,
    readonly retryAfterMs: number,
  ) {
    super(reason ? `HTTP ${status}: ${reason}` : `HTTP ${status}`);
  }
}

/** Servers agree on neither the status nor the words. llama.cpp's is a 500, which must not be retried. */
const NO_PICTURES: readonly RegExp[] = [
  /\b(images?|image_url|vision|multi-?modal)( inputs?| content)? (is |are )?(not|only) supported/i,
  /\b(not|n't) support (images?|image_url|vision|multi-?modal)\b/i,
  /\bnot a (vision|multi-?modal) model/i,
  /\bmissing data required for image input|\bat most 0 image|\bunknown variant .image_url/i,
];

export function refusesPictures(error: unknown): boolean {
  return error instanceof Refusal && NO_PICTURES.some((words) => words.test(error.reason));
}

export function mayPass(error: unknown): boolean {
  if (!(error instanceof Refusal)) return error instanceof NetworkFault;
  return (error.status === 408 || error.status === 429 || error.status >= 500) && !refusesPictures(error);
}
