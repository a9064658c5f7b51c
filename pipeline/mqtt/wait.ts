/** Gives the outcome of `work`, or undefined if that takes longer than `limitMs`. Leaves no timer behind. */
export async function waitAtMost<Result>(
  limitMs: number,
  work: Promise<Result>,
): Promise<Result | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const limit = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), limitMs);
  });
  try {
    return await Promise.race([work, limit]);
  } finally {
    clearTimeout(timer);
  }
}
