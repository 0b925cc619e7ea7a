import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { runAloud } from "../../../scripts/run.ts"

/** Installs the providers' binaries, unless they are there. */
export function ensureLiveInstalled(): void {
  // npm writes this file last, so an install that was cut short is done again.
  if (existsSync(new URL("../node_modules/.package-lock.json", import.meta.url))) return
  console.log("Installing the providers' binaries in integration/live. This happens once.")
  if (!runAloud("npm", ["ci"], fileURLToPath(new URL("..", import.meta.url)))) throw new Error("npm ci failed.")
}
