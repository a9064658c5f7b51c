const MAX_CAUSES_TOLD: number = 3;

/** Gathers like faults into one warning. It holds one entry for each frame or line of a bounded input. */
export class Tally {
  private readonly causes: Map<string, string> = new Map();

  add(where: string, cause: string): void {
    this.causes.set(where, cause);
  }

  /** One line, or none if nothing went wrong. */
  summary(headline: (count: number) => string): string[] {
    if (this.causes.size === 0) return [];
    const groups = new Map<string, { first: string; others: number }>();
    for (const [where, cause] of this.causes) {
      const group = groups.get(cause);
      if (group) group.others++;
      else groups.set(cause, { first: where, others: 0 });
    }
    const told = [...groups]
      .slice(0, MAX_CAUSES_TOLD)
      .map(([cause, { first, others }]) => `${first}${others > 0 ? ` and ${others} more` : ""}: ${cause}`);
    return [`${headline(this.causes.size)} (${told.join("; ")}${groups.size > told.length ? "; …" : ""})`];
  }
}
