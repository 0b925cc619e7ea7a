// Installs a copy of examples/ from the packed tarball, as its README says, outside the checkout.

import { cpSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import type { TestProject } from "vitest/node"
import { ROOT } from "../../../scripts/checkout.ts"
import { copyRecordings } from "../../../scripts/examples/project.ts"
import { npmInstall, pack } from "../../../scripts/tarballs.ts"
import { ensureLiveInstalled } from "../../live/support/install.ts"

export default async function install({ provide }: TestProject) {
  ensureLiveInstalled()
  const scratch = mkdtempSync(join(tmpdir(), "rollcall-examples-"))
  const remove = () => rmSync(scratch, { recursive: true, force: true })
  const examples = join(scratch, "examples")
  try {
    await pack(scratch)
    copyRecordings(scratch)
    cpSync(join(ROOT, "examples"), examples, { recursive: true, filter: (path) => basename(path) !== "node_modules" })
    await npmInstall(examples)
  } catch (error) {
    remove()
    throw error
  }
  provide("examples", examples)
  return remove
}
