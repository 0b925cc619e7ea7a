// Writes the tarballs of the three packages: npm run pack -- DIR

import { resolve } from "node:path"
import { pack } from "./tarballs.ts"

try {
  const [folder = ".", ...others] = process.argv.slice(2)
  if (others.length > 0 || folder.startsWith("-")) throw new Error("Name one folder: npm run pack -- DIR")
  // npm runs a script in the root, wherever it was called.
  const tarballs = await pack(resolve(process.env.INIT_CWD ?? ".", folder))
  console.log(Object.values(tarballs).join("\n"))
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
