import { defineConfig } from "vitest/config";

/** These play footage in real time and answer by a deadline, so each needs every core. */
const REAL_TIME = ["test/end-to-end/{drawn-footage,event-memory,real-footage}.test.ts"];

const timeouts = { testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "paired",
          include: ["test/**/*.test.ts"],
          exclude: REAL_TIME,
          maxWorkers: 2,
          // Two model threads that share a core are slower than one.
          env: { TEST_MODEL_THREADS: "1" },
          sequence: { groupOrder: 0 },
          ...timeouts,
        },
      },
      {
        test: { name: "alone", include: REAL_TIME, maxWorkers: 1, sequence: { groupOrder: 1 }, ...timeouts },
      },
    ],
  },
});
