import { z } from "zod";

/** Node's fetch gives up by itself after this long. */
const MAX_TIMEOUT_S: number = 300;

export const endpointSchema = z
  .strictObject({
    url: z
      .url({ protocol: /^https?$/, error: "expected an http or https URL, such as http://127.0.0.1:8080/v1" })
      .max(2048)
      .optional(),
    model: z.string().min(1).max(1024).optional(),
    apiKey: z
      .string()
      .trim()
      .max(8192)
      .regex(/^[ -~]+$/, "expected one line of ASCII text")
      .optional(),
    timeoutS: z.number().min(0.1).max(MAX_TIMEOUT_S).default(60),
    retries: z.int().min(0).max(5).default(2),
    pictures: z.boolean().default(true),
    contextChars: z.int().min(500).max(1_000_000).default(12_000),
  })
  .prefault({});

export type EndpointSettings = z.output<typeof endpointSchema>;
