import type { Logger } from "pino";
import type { PoseSettings } from "../config/pose-schema.ts";
import { FEED_TOPICS, type FeedTopic, PoseFeed } from "../poses/feed.ts";
import type { Incoming, Outgoing } from "./connection.ts";
import { type Topics, topicNameSchema } from "./topics.ts";

/** A sender at 100 Hz makes the same mistake 100 times a second. */
const REPORT_EVERY_MS: number = 5000;

/** Routes each camera's topics to its feed, and tells the log and the sender what was refused. */
export class PoseInbox {
  readonly feeds: ReadonlyMap<string, PoseFeed>;
  /** Set by the server. Until then, and while the broker is away, reports go only to the log. */
  publish: (message: Outgoing) => void = (): void => {};
  /** One entry for each topic of each camera, and one for all unknown cameras. */
  private readonly reports: Map<string, { atMs: number; unreported: number }> = new Map();

  constructor(
    cameras: readonly string[],
    settings: PoseSettings,
    private readonly topics: Topics,
    private readonly log: Logger,
  ) {
    const feedOf = (camera: string): PoseFeed =>
      new PoseFeed(camera, settings, {
        refused: (topic, cause) => this.refuse(camera, topic, cause),
        warned: (warning: string): void => {
          log.warn(`${camera}: ${warning}`);
          this.publish({ topic: topics.camera(camera, "error"), payload: JSON.stringify({ warning }) });
        },
      });
    this.feeds = new Map(cameras.map((camera) => [camera, feedOf(camera)]));
  }

  filters(): string[] {
    return FEED_TOPICS.map((name) => this.topics.camera("+", name));
  }

  receive({ topic, payload, retained }: Incoming): void {
    const camera = topic.split("/").at(-2) ?? "";
    const name = FEED_TOPICS.find((each) => topic === this.topics.camera(camera, each));
    // An empty message only clears a retained one, and a retained pose or depth image is of another time.
    if (!name || payload.length === 0 || (retained && name !== "intrinsics")) return;
    const feed = this.feeds.get(camera);
    if (feed) feed.receive(name, payload);
    else if (topicNameSchema.safeParse(camera).success)
      this.refuse(
        camera,
        name,
        `there is no such camera; there is ${[...this.feeds.keys()].join(", ") || "none"}`,
      );
  }

  private refuse(camera: string, topic: FeedTopic, error: string): void {
    const key = this.feeds.has(camera) ? `${camera}/${topic}` : "unknown";
    const last = this.reports.get(key);
    if (last && performance.now() - last.atMs < REPORT_EVERY_MS) {
      last.unreported++;
      return;
    }
    this.reports.set(key, { atMs: performance.now(), unreported: 0 });
    const refused = 1 + (last?.unreported ?? 0);
    this.log.warn(
      `${camera}: ${topic} refused${refused > 1 ? ` (${refused} since the last report)` : ""}: ${error}`,
    );
    this.publish({
      topic: this.topics.camera(camera, "error"),
      payload: JSON.stringify({ topic, error, refused }),
    });
  }
}
