/** Words the reprojection check's findings as warnings. */
import { type Convention, opticalPose } from "../../operators/locate/conventions.ts";
import type { Pose, UpAxis } from "../../operators/locate/geometry.ts";
import {
  type Fit,
  fitSettings,
  likeliestUp,
  type Settings,
  uprightness,
  type ViewPair,
} from "../../operators/locate/reprojection.ts";

const MIN_PAIRS: number = 3;
/** A rival is named only if it is this much better, so that noise and motion along a wall stay silent. */
const RIVAL_FACTOR: number = 1.25;
const RIVAL_MARGIN: number = 0.05;
const MIN_AGREEMENT: number = 0.15;
/** A camera tilted 70° from level is still above this. */
const MIN_UPRIGHTNESS: number = 0.3;
const CLEAR_UPRIGHTNESS: number = 0.6;

/** `given` are poses from all over the recording, before any convention is applied. */
export function settingsWarnings(
  pairs: readonly ViewPair[],
  given: readonly Pose[],
  settings: Settings,
  up: UpAxis,
): string[] {
  if (pairs.length < MIN_PAIRS) return upWarnings(given, settings, up, ", or poses.axes is wrong");
  const fits = fitSettings(pairs, settings);
  if (!fits)
    return [
      `the depth images have no readings from 1 mm to 65 m at poses.depthScale ${settings.unitsPerM} (--depth-scale)`,
    ];
  const { used, best } = fits;
  const finding = `only ${percent(used)} of depth readings agree between nearby views`;
  if (best.agreement < MIN_AGREEMENT)
    return [
      `${finding}, and no usual setting fits. Check the intrinsics, that depth is metric, that positions are in metres, that quaternions are x y z w, and that each pose belongs to its frame`,
    ];
  if (best.agreement < Math.max(used.agreement * RIVAL_FACTOR, used.agreement + RIVAL_MARGIN))
    return upWarnings(given, settings, up);
  return [
    `${finding}, but ${percent(best)} do with ${changesOf(settings, best.settings).join(" and ")}. Positions will be wrong until that is set`,
    ...upWarnings(given, best.settings, up),
  ];
}

function changesOf(used: Settings, { axes, inverted, unitsPerM }: Settings): string[] {
  return [
    ...(axes === used.axes ? [] : [`poses.axes ${axes} (--axes)`]),
    ...(inverted === used.inverted ? [] : [`poses.inverted ${inverted}`]),
    ...(unitsPerM === used.unitsPerM ? [] : [`poses.depthScale ${unitsPerM} (--depth-scale)`]),
  ];
}

function upWarnings(
  given: readonly Pose[],
  convention: Convention,
  up: UpAxis,
  orElse: string = "",
): string[] {
  const poses = given.map((pose) => opticalPose(pose, convention));
  const likeliest = likeliestUp(poses);
  return uprightness(poses, up) < MIN_UPRIGHTNESS && uprightness(poses, likeliest) > CLEAR_UPRIGHTNESS
    ? [
        `up is taken to be ${up}, but the top of the picture points along ${likeliest}. If the camera was upright, poses.up ${likeliest} (--up) fits better${orElse}`,
      ]
    : [];
}

function percent({ agreement }: Fit): string {
  return `${Math.round(agreement * 100)}%`;
}
