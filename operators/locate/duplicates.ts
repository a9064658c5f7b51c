/** Two records of one thing, which a detector's double box or a hidden part has kept apart. */
import { distanceM, floorDistanceM, type UpAxis } from "./geometry.ts";
import { labelOf, type ObjectRow, united } from "./object-row.ts";

/** Two solid things cannot stand this close, as a share of their radii together: seen from above, and in space. */
const FLOOR_GAP_SHARE: number = 0.4;
const GAP_SHARE: number = 0.6;

function isSameThing(a: ObjectRow, b: ObjectRow, up: UpAxis): boolean {
  if (a.goneMs !== null || b.goneMs !== null || labelOf(a) !== labelOf(b)) return false;
  const reachM = a.radiusM + b.radiusM;
  return (
    floorDistanceM(a.positionM, b.positionM, up) < FLOOR_GAP_SHARE * reachM &&
    distanceM(a.positionM, b.positionM) < GAP_SHARE * reachM
  );
}

/** Those that are one thing are united under the eldest's id. The others are given back as they are. */
export function withoutDuplicates(rows: readonly ObjectRow[], up: UpAxis): ObjectRow[] {
  const kept: ObjectRow[] = [];
  for (const row of rows.toSorted((a, b) => Number(a.id) - Number(b.id))) {
    const at = kept.findIndex((elder) => isSameThing(elder, row, up));
    if (at < 0) kept.push(row);
    else kept[at] = united(kept[at] as ObjectRow, row);
  }
  return kept;
}
