import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

/** Each has a command of its own, since it needs more than Node. */
const elsewhere = ["**/node_modules/**", "integration/{live,browser,examples,better-sqlite3,windows}/**"]

/**
 * These open SQLite or replace globals, so each file gets a process of its own. All others share their workers, since
 * loading the library takes longer than most of them run.
 */
const apart = [
  "packages/store-sql/test/**/*.test.ts",
  "packages/effect*/test/**/*.test.ts",
  "packages/feed/test/{client,exports/otel}.test.ts",
  "packages/node/test/live/*.test.ts",
  "checks/simulation/*.test.ts",
  "integration/effect/store.test.ts",
  "integration/{*store*,sqlite*,saved-database,backpressure,exports,feed-react,recorded-stop}.test.ts",
]

/** Each starts many processes or waits for them, so only `npm run test:long` runs it, to keep `npm test` quick. */
const slow = [
  "packages/cli/test/{mcp,panel,prices,serve,spend,store}.test.ts",
  "packages/delegation/test/mcp.test.ts",
  "packages/store-sql/test/{takeover,sqlite/shared}.test.ts",
  "packages/testkit/test/record/streams.test.ts",
  "integration/{acp-conformance,conformance-wrong,bundles,format-changes,journal,unanswered}.test.ts",
  "integration/{backpressure,store-crash,store-replay,store-replay-command}.test.ts",
]
const all = ["packages/*/test/**/*.test.ts", "checks/*/*.test.ts", "integration/**/*.test.ts"]

export default defineConfig(({ mode }) => {
  const common = {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    setupFiles: "scripts/test-setup-yield.ts",
    env: { ROLLCALL_LONG: String(mode === "long") },
  }
  const exclude = mode === "long" ? elsewhere : [...elsewhere, ...slow]
  // Many tests wait for a process or a timer, so each pool may use every core.
  const workers = availableParallelism()
  return {
    test: {
      // Tests spawn the command and import the package, so dist/ is built before them.
      globalSetup: "scripts/test-setup.ts",
      poolOptions: { threads: { isolate: false, minThreads: 1, maxThreads: workers }, forks: { maxForks: workers } },
      projects: [
        { test: { name: "shared", pool: "threads", include: all, exclude: [...exclude, ...apart], ...common } },
        { test: { name: "apart", include: apart, exclude, ...common } },
      ],
    },
  }
})
