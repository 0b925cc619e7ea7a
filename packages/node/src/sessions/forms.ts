// A provider may compress a file, and unpack it again, at any time.

import { existsSync } from "node:fs"
import { basename } from "node:path"

const EXTENSIONS = ["", ".zst", ".gz"]

export const plainPathOf = (path: string): string => path.replace(/\.(?:zst|gz)$/i, "")

export const nameOf = (path: string): string => basename(plainPathOf(path))

/** Where a file that has gone is now. */
export const otherFormOf = (path: string): string | undefined =>
  EXTENSIONS.map((extension) => plainPathOf(path) + extension).find((other) => other !== path && existsSync(other))
