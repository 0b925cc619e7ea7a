import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

const exclude = [
  "**/node_modules/**",
  "integration/live/**",
  "integration/browser/**",
  "integration/examples/**",
  "integration/better-sqlite3/**",
]
const common = { testTimeout: 60_000, hookTimeout: 120_000, setupFiles: "scripts/test-setup-yield.ts" }

export default defineConfig({
  test: {
    // The default leaves one core idle, which is half of a small machine.
    maxWorkers: availableParallelism(),
    projects: [
      {
        test: {
          name: "library",
          include: ["packages/*/test/**/*.test.ts", "checks/*/*.test.ts"],
          exclude: [...exclude, "packages/cli/**"],
          globalSetup: "scripts/test-setup-page.ts",
          ...common,
        },
      },
      {
        // These may spawn the command or import the package, so dist/ is rebuilt before them.
        test: {
          name: "built",
          include: ["packages/cli/test/**/*.test.ts", "integration/**/*.test.ts"],
          exclude,
          globalSetup: "scripts/test-setup.ts",
          ...common,
        },
      },
    ],
  },
})
