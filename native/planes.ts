/** A view of the first bytes of one layer's plane. It keeps the memory alive. */
export function planeStart(planes: readonly ArrayBuffer[], layer: number, bytes: number): Uint8Array {
  const plane = Number.isInteger(layer) ? planes[layer] : undefined;
  if (plane === undefined) {
    throw new RangeError(`layer: expected a whole number from 0 to ${planes.length - 1}, got ${layer}`);
  }
  return new Uint8Array(plane, 0, bytes);
}
