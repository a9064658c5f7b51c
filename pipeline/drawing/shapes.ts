/** The colours and SVG shapes of a map, in points. */

export const TEXT_PT: number = 12.5;

export const COLOURS = {
  unknown: "#dfe3e8",
  free: "#ffffff",
  blocked: "#4a5565",
  paper: "#f7f8fa",
  ink: "#1f2937",
  path: "#2f6fde",
  frontier: "#0e9f6e",
  object: "#e8890c",
} as const;

export type Point = readonly [x: number, y: number];
export type Area = readonly [left: number, top: number, right: number, bottom: number];

export function box([left, top, right, bottom]: Area, fill: string, more: string = ""): string {
  return `<rect x="${left}" y="${top}" width="${right - left}" height="${bottom - top}" fill="${fill}" ${more}/>`;
}

export function stroke(path: string, colour: string, width: number, more: string = ""): string {
  return `<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}" stroke-linecap="round" stroke-linejoin="round" ${more}/>`;
}

export function disc([x, y]: Point, radius: number, fill: string, more: string = ""): string {
  return `<circle cx="${x}" cy="${y}" r="${radius}" fill="${fill}" ${more}/>`;
}

export function dot(at: Point, colour: string): string {
  return disc(at, 4.2, colour, 'stroke="white" stroke-width="1.4"');
}

/** Moves what is drawn about the origin, facing right, to a place and a heading. */
export function facing([x, y]: Point, [towardX, towardY]: Point, svg: string): string {
  return `<g transform="translate(${x} ${y}) rotate(${(Math.atan2(towardY - y, towardX - x) * 180) / Math.PI})">${svg}</g>`;
}

export function arrow(from: Point, to: Point, colour: string, width: number): string {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  return facing(from, to, stroke(`M0 0H${length}m-5-4 5 4-5 4`, colour, width));
}

export const CAMERA: string = `<path d="M11 0-7 7.5-3 0-7-7.5z" fill="${COLOURS.path}" stroke="white" stroke-width="1.6" stroke-linejoin="round"/>`;
export const CAMERA_GAZE: string = `<path d="M0 0 42-23a48 48 0 0 1 0 46z" fill="${COLOURS.path}" opacity="0.16"/>`;

export function around([x, y]: Point, halfWidth: number, halfHeight: number = halfWidth): Area {
  return [x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight];
}
