import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

/** Installs the providers' binaries, unless they are there. */
export function ensureLiveInstalled(): void {
  // npm writes this file last, so an install that was cut short is done again.
  if (existsSync(new URL("../node_modules/.package-lock.json", import.meta.url))) return
  console.log("Installing the providers' binaries in integration/live. This happens once.")
  execFileSync("npm", ["ci"], { cwd: fileURLToPath(new URL("..", import.meta.url)), stdio: "inherit" })
}
