/** In the order in which they are tried. */
export const PROVIDERS = ["tensorrt", "cuda", "cpu"] as const;
export type Provider = (typeof PROVIDERS)[number];

export interface ProviderChoice {
  provider: Provider;
  /** Why each better provider was passed over. */
  unavailable: Partial<Record<Provider, string>>;
}

/** `probe` rejects, with the cause, if a provider cannot run a graph. */
export async function chooseProvider(
  wanted: Provider | "auto",
  probe: (provider: Provider) => Promise<void>,
): Promise<ProviderChoice> {
  const unavailable: ProviderChoice["unavailable"] = {};
  for (const provider of wanted === "auto" ? PROVIDERS : [wanted]) {
    try {
      await probe(provider);
      return { provider, unavailable };
    } catch (error) {
      unavailable[provider] = (error as Error).message;
    }
  }
  const causes = Object.entries(unavailable).map(
    ([provider, cause]) => `${provider} is not available: ${cause}`,
  );
  throw new Error(`models.provider is "${wanted}", but ${causes.join("; ")}`);
}

/** TensorRT builds a new engine for each shape, so a graph whose shapes vary runs on CUDA. */
export function providerForVaryingShapes(provider: Provider): Provider {
  return provider === "tensorrt" ? "cuda" : provider;
}
