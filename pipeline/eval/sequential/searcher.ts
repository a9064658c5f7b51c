/** The product's search, stop rule and semantic values, over one memory and the views of the present question. */
import { isSure, SURE_OF_VIEW, valuesOf } from "../../../operators/locate/explore.ts";
import { find, findAnswer } from "../../../operators/locate/find.ts";
import { cellsAround, type FloorPlan, stateOf, UNKNOWN } from "../../../operators/locate/floor-plan.ts";
import type { UpAxis, Vec3 } from "../../../operators/locate/geometry.ts";
import { type Known, knownTo } from "../../../operators/locate/known.ts";
import { openSpatialMemory } from "../../../operators/locate/memories.ts";
import { placesOf } from "../../../operators/locate/places.ts";
import { MIN_MAP_PRESENCE, presenceIn, SURE_PRESENCE } from "../../../operators/locate/presence.ts";
import { scoreViews } from "../../../operators/locate/score-views.ts";
import { TEMPERATURE, valueField } from "../../../operators/locate/semantic-values.ts";
import { shelvesInRam } from "../../../operators/locate/shelf.ts";
import type { Sought } from "../../../operators/locate/sought.ts";
import type { RememberedView, SpatialKind, SpatialMemory } from "../../../operators/locate/spatial-memory.ts";
import { readView } from "../../../operators/locate/testify.ts";
import { indexOfMax, mean } from "../../../operators/maths.ts";
import type { Plan } from "../../../operators/recall/understand.ts";
import type { Reading } from "../../../operators/recall/verdict.ts";
import type { Agent, Asked, Opening, Reply } from "./agent.ts";
import type { Perception } from "./cached-models.ts";
import type { PerceivedWalk } from "./perceived-walk.ts";

export interface Task {
  plan: Plan;
  sought: Sought | undefined;
}

export interface Senses {
  memory: PerceivedWalk;
  models: Perception;
  leftMs(): number;
  taskOf(asked: Asked): Promise<Task>;
}

const NOT_SEEN: Reply = { found: false, answer: "Not seen.", choice: null, node: null, positionM: null };
/** An opening is as unexplored as the floor this near it. */
const OUTLOOK_M: number = 1.5;
const STEP_MS: number = 1000;

export class Searcher implements Agent {
  private readonly memory: SpatialMemory;
  private readonly up: UpAxis;
  private readonly added: Set<number> = new Set();
  private readonly inSight: Map<number, RememberedView> = new Map();
  private task: Task | undefined;
  private cachedKnown: Known | undefined;
  private timeMs: number = 0;

  constructor(
    private readonly senses: Senses,
    private readonly kind: SpatialKind,
  ) {
    this.up = senses.memory.at(0).viewpoint.up;
    this.memory = openSpatialMemory(kind, shelvesInRam(), this.up);
  }

  async begin(asked: Asked): Promise<void> {
    this.task = await this.senses.taskOf(asked);
    this.inSight.clear();
    this.cachedKnown = undefined;
  }

  async observe(node: number): Promise<void> {
    if (this.inSight.has(node)) return;
    this.timeMs += STEP_MS;
    const observation = { ...this.senses.memory.at(node), timeMs: this.timeMs };
    this.inSight.set(node, { keyframeId: observation.keyframeId, timeMs: this.timeMs });
    // The same frame again is no second sighting. Only a memory without poses cannot tell.
    if (!this.added.has(node) || this.kind === "latent") this.memory.add(observation);
    this.added.add(node);
    this.cachedKnown = undefined;
  }

  async tryAnswer(): Promise<Reply | undefined> {
    const { plan, sought } = this.task as Task;
    if (!sought) return undefined;
    // The cheap parts of the stop rule come first.
    const [best] = (await placesOf(this.senses.memory, this.known(), sought)).ranked;
    if (!best || (!plan.sought && best.points < SURE_OF_VIEW.points)) return undefined;
    const presence = await presenceIn(this.senses, this.known().views, sought, SURE_PRESENCE);
    const told = presence >= SURE_PRESENCE ? await this.tell(sought, presence) : undefined;
    return told?.isSure ? told.reply : undefined;
  }

  async answer(): Promise<Reply> {
    const { sought } = this.task as Task;
    if (!sought) return NOT_SEEN;
    const presence = await presenceIn(this.senses, this.known().views, sought);
    return (presence >= MIN_MAP_PRESENCE && (await this.tell(sought, presence))?.reply) || NOT_SEEN;
  }

  async choose(openings: readonly Opening[]): Promise<number> {
    const { sought } = this.task as Task;
    // Pooled tokens have no place in the world.
    const placed = this.known().views.filter(({ remains }) => !remains);
    const valueAt = valueField(
      sought ? valuesOf(this.senses.memory, scoreViews(placed, sought.cue)) : [],
      this.up,
    );
    const floor = this.memory.floorPlan?.();
    const scores = openings.map(
      ({ positionM, travelM }) =>
        valueAt(positionM) / TEMPERATURE.valueHere +
        (floor ? unexploredShare(floor, positionM) : 0) / TEMPERATURE.unexplored -
        travelM / TEMPERATURE.travelM,
    );
    return (openings[indexOfMax(scores)] as Opening).node;
  }

  private known(): Known {
    this.cachedKnown ??= knownTo(this.memory, this.senses.memory, [...this.inSight.values()]);
    return this.cachedKnown;
  }

  private async tell(
    sought: Sought,
    presence: number,
  ): Promise<{ reply: Reply; isSure: boolean } | undefined> {
    const { senses } = this;
    const { plan } = this.task as Task;
    const found = await find(senses, this.known(), plan, sought);
    if (!found) return undefined;
    const [best] = found.views;
    let reading: Reading | undefined;
    for await ({ reading } of readView(senses, plan, best));
    if (!reading) return undefined;
    const { answer, choice, confidence } = reading;
    const { spot } = found;
    const { positionM } = (await findAnswer(senses, this.known(), plan, answer, spot.keyframeId)) ?? spot;
    return {
      reply: {
        found: true,
        answer,
        choice,
        node: Number(spot.keyframeId),
        positionM: best.view.remains ? null : positionM,
      },
      isSure: isSure(plan, { spot: { ...spot, presence }, confidence }),
    };
  }
}

function unexploredShare(floor: FloorPlan, pointM: Vec3): number {
  const cells = cellsAround(floor, pointM, OUTLOOK_M);
  return cells.length === 0 ? 1 : mean(cells.map((cell) => Number(stateOf(floor, cell) === UNKNOWN)));
}
