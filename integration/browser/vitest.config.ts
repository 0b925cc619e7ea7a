import { defineConfig } from "vitest/config"

// A browser is heavy, so the files run one at a time.
export default defineConfig({
  test: {
    root: import.meta.dirname,
    globalSetup: "../../scripts/test-setup.ts",
    fileParallelism: false,
    testTimeout: 60_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
  },
})
