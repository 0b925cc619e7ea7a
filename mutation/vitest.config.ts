// Runs tests with the mutation that ROLLCALL_MUTATION names. It is applied as the file is loaded, never on disk.

import { normalize } from "node:path"
import { defineConfig } from "vitest/config"
import { ROOT } from "../scripts/checkout.ts"
import { apply, pathOf } from "./mutation.ts"
import { mutations } from "./mutations.ts"

const mutation = mutations.find(({ name }) => name === process.env.ROLLCALL_MUTATION)

export default defineConfig({
  root: ROOT,
  plugins: [
    {
      name: "mutation",
      enforce: "pre",
      transform: (source, id) => (mutation && normalize(id) === pathOf(mutation) ? apply(mutation, source) : undefined),
    },
  ],
  // One worker that loads the core once is by far the quickest.
  test: { bail: 1, cache: false, pool: "threads", isolate: false, fileParallelism: false },
})
