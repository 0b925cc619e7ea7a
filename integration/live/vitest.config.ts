import { defineConfig } from "vitest/config"

// The tests import the workspaces' sources. Real binaries are heavy, so the files run one at a time.
export default defineConfig({
  test: {
    root: import.meta.dirname,
    include: ["**/*.test.ts"],
    fileParallelism: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 15_000, interval: 20 } },
  },
})
