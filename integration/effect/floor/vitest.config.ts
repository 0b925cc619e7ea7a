// The Effect 4 tests again, on the oldest Effect 4.

import { join } from "node:path"
import { defineConfig, type Plugin } from "vitest/config"
import { ROOT } from "../../../scripts/checkout.ts"

const oldestEffect: Plugin = {
  name: "oldest-effect",
  enforce: "pre",
  resolveId(id, importer) {
    if (!/^effect(\/|$)/.test(id) || !importer?.includes("/packages/effect/")) return null
    return this.resolve(id, join(import.meta.dirname, "package.json"))
  },
}

export default defineConfig({
  plugins: [oldestEffect],
  test: {
    root: ROOT,
    include: ["integration/effect/*.test.ts", "packages/effect/test/*.test.ts"],
    testNamePattern: /^(?! *Effect 3)/,
    globalSetup: "scripts/test-setup.ts",
    testTimeout: 60_000,
  },
})
