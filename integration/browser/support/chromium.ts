import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { type Browser, chromium } from "playwright-core"

const NAMES = ["chromium", "chromium-browser", "google-chrome"]

/** Without these, Chromium calls home. */
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
]

/** The Chromium that `ROLLCALL_CHROMIUM` names, or else the one on PATH. */
export function launchChromium(): Promise<Browser> {
  const folders = (process.env["PATH"] ?? "").split(delimiter)
  const executablePath =
    process.env["ROLLCALL_CHROMIUM"] ||
    NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path))
  if (!executablePath) throw new Error("Chromium is not on PATH. Install it, or set ROLLCALL_CHROMIUM to its file.")
  return chromium.launch({ executablePath, args: QUIET })
}
