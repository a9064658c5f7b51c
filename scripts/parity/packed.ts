/** The reference files hold tensors as fp16 in base64. */
import { fromHalves } from "../../models/weights/half.ts";
import { dot, toUnitLength } from "../../operators/maths.ts";

export function unpack(packed: string, length: number): Float32Array {
  const expected = fromHalves(new Uint16Array(new Uint8Array(Buffer.from(packed, "base64")).buffer));
  if (expected.length !== length) throw new Error(`expected ${expected.length} values, got ${length}`);
  return expected;
}

export function cosine(ours: Float32Array, packed: string): number {
  return dot(toUnitLength(ours), toUnitLength(unpack(packed, ours.length)));
}
