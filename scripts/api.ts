// Writes the listing of the public API to api/ from the declarations in dist/, or with --check compares the two.

import { reviewApi } from "./api/review.ts"
import { ROOT } from "./checkout.ts"

const faults = reviewApi(ROOT, { write: !process.argv.includes("--check") })
for (const fault of faults) console.error(fault)
if (faults.length > 0) process.exitCode = 1
