import { defineConfig } from "vitest/config"

// A browser and the real binaries are heavy, so the files run one at a time.
export default defineConfig({
  test: {
    root: import.meta.dirname,
    globalSetup: "support/install.ts",
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
})
