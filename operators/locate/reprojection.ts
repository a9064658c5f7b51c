/** Finds the settings under which depth seen from one pose lands on the depth seen from another. */
import { mean, sum } from "../maths.ts";
import { CAMERA_AXES, type Convention, composed, inversePose, opticalPose } from "./conventions.ts";
import { distanceM, heightM, type Pose, rotate, UP_AXES, type UpAxis } from "./geometry.ts";
import { rotationDeg } from "./trajectory.ts";
import {
  type DepthImage,
  depthMAt,
  type Lens,
  type Pixel,
  pixelOf,
  pointAt,
  readingsIn,
  WHOLE_PICTURE,
} from "./viewpoint.ts";

export interface Settings extends Convention {
  unitsPerM: number;
}

export interface GivenView {
  /** Before any convention is applied. */
  given: Pose;
  lens: Lens;
  depth: DepthImage;
}

export type ViewPair = readonly [GivenView, GivenView];

export interface Fit {
  settings: Settings;
  /** The share of all the readings tried that landed on the other view's depth. */
  agreement: number;
}

/** Centimetres, KITTI, millimetres, a quarter of them, TUM, Replica and tenths, with steps between. */
const USUAL_UNITS_PER_M: readonly number[] = [100, 256, 500, 1000, 2000, 4000, 5000, 6553.5, 10_000];
const AGREES_WITHIN_SHARE: number = 0.03;
const READINGS_ACROSS: number = 20;
const ORIGIN: Pose = { positionM: [0, 0, 0], orientation: [0, 0, 0, 1] };

/** A pair must be far enough apart to tell settings apart, and near enough to overlap. */
export function spacingOf(a: Pose, b: Pose): "near" | "good" | "far" {
  const [apartM, apartDeg] = [distanceM(a.positionM, b.positionM), rotationDeg(a, b)];
  if (apartM > 3 || apartDeg > 35) return "far";
  return apartM >= 0.3 || apartDeg >= 15 ? "good" : "near";
}

/** `used` is what the depth was read with. Undefined if there are no readings. */
export function fitSettings(
  pairs: readonly ViewPair[],
  used: Settings,
): { used: Fit; best: Fit } | undefined {
  const trials = pairs.map(([from, to]) => {
    const step = Math.ceil(from.depth.width / READINGS_ACROSS);
    return { from, to, readings: readingsIn(from.depth, WHOLE_PICTURE, step) };
  });
  const tried = sum(trials.map(({ readings }) => readings.length));
  if (tried === 0) return undefined;
  const fitOf = (settings: Settings): Fit => {
    const stretch = used.unitsPerM / settings.unitsPerM;
    const counts = trials.map(({ from, to, readings }) => {
      const between = composed(
        inversePose(opticalPose(to.given, settings)),
        opticalPose(from.given, settings),
      );
      const agrees = ({ u, v, depthM }: Pixel): boolean => {
        const pixel = pixelOf(
          ORIGIN,
          to.lens,
          pointAt(between, from.lens, { u, v, depthM: depthM * stretch }),
        );
        if (!pixel) return false;
        const seenM = depthMAt(to.depth, pixel.u, pixel.v) * stretch;
        return Math.abs(seenM - pixel.depthM) <= AGREES_WITHIN_SHARE * pixel.depthM;
      };
      return readings.filter(agrees).length;
    });
    return { settings, agreement: sum(counts) / tried };
  };
  const usedFit = fitOf(used);
  const rivals = [...new Set([used.unitsPerM, ...USUAL_UNITS_PER_M])].flatMap((unitsPerM) =>
    [used.inverted, !used.inverted].flatMap((inverted) =>
      CAMERA_AXES.map((axes) => fitOf({ ...used, axes, inverted, unitsPerM })),
    ),
  );
  return { used: usedFit, best: rivals.reduce((a, b) => (b.agreement > a.agreement ? b : a), usedFit) };
}

/** The mean cosine between the top of the picture and `up`: near 1 for an upright camera. */
export function uprightness(poses: readonly Pose[], up: UpAxis): number {
  return mean(poses.map(({ orientation }) => heightM(rotate(orientation, [0, -1, 0]), up)));
}

export function likeliestUp(poses: readonly Pose[]): UpAxis {
  return UP_AXES.reduce((a, b) => (uprightness(poses, b) > uprightness(poses, a) ? b : a));
}
