// Writes the listing of the public API to api/ from the built declarations, or with --check compares the two.

import { join } from "node:path"
import { reviewApi } from "./api/review.ts"
import { readLibraries } from "./build/workspaces.ts"
import { ROOT } from "./checkout.ts"

const { full, lean, effect } = readLibraries()
const options = { write: !process.argv.includes("--check"), into: join(ROOT, "api") }
const faults = [
  ...reviewApi(full.folder, options),
  ...reviewApi(lean.folder, { ...options, partOf: full.name }),
  ...reviewApi(effect.folder, { ...options, peers: [lean.folder, full.folder] }),
]
for (const fault of faults) console.error(fault)
if (faults.length > 0) process.exitCode = 1
