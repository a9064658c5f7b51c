/** images/, depth/, poses.txt with a matrix for each image, and K.txt. */
import { join } from "node:path";
import { poseOfMatrix } from "../../operators/locate/conventions.ts";
import { range } from "../../operators/maths.ts";
import { InputError } from "../errors.ts";
import { byStem, filesIn, type Listing, stemOf, timeUsOf } from "./listing.ts";
import { numbersOf, readRows } from "./tables.ts";

export function listListed(folder: string, fps: number = 2): Listing {
  const pictures = filesIn(join(folder, "images"));
  const matrices = readMatrices(join(folder, "poses.txt"));
  if (matrices.length !== pictures.length)
    throw new InputError(
      `${folder}: poses.txt has ${matrices.length} poses, but images/ has ${pictures.length} images; each image needs one, in order of name`,
    );
  const depths = depthsOf(pictures, join(folder, "depth"));
  const frames = pictures.map((picture, place) => {
    const path = depths[place];
    return {
      picture,
      timeUs: timeUsOf(place, fps),
      given: poseOfMatrix(matrices[place] as number[]),
      depth: path ? { path } : undefined,
    };
  });
  return { frames, up: "y", unitsPerM: 1000, intrinsicsFiles: [join(folder, "K.txt")] };
}

/** One a line, or one in each four lines. */
function readMatrices(path: string): number[][] {
  const rows = readRows(path).map(({ cells }) => numbersOf(cells));
  if (rows.length % 4 !== 0 || rows.some(({ length }) => length !== 4)) return rows;
  return range(0, rows.length / 4).map((place) => rows.slice(4 * place, 4 * place + 4).flat());
}

/** By name, or else in order. */
function depthsOf(pictures: readonly string[], folder: string): (string | undefined)[] {
  const depths = filesIn(folder);
  const named = byStem(depths);
  const matched = pictures.map((picture) => named.get(stemOf(picture)));
  if (matched.some(Boolean)) return matched;
  if (depths.length === 0 || depths.length === pictures.length) return depths;
  throw new InputError(
    `${folder}: its ${depths.length} images match the ${pictures.length} in images/ neither by name nor in number`,
  );
}
