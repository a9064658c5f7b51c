export const SEEDED = { seed: 1, numRuns: 100 };

export function detached<View extends ArrayBufferView<ArrayBuffer>>(view: View) {
  structuredClone(view.buffer, { transfer: [view.buffer] });
  return view;
}
