import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { ROOT } from "../checkout.ts"

export const DIST = join(ROOT, "dist")

export interface Output {
  /** Absolute. */
  readonly path: string
  readonly text: string
}

/** Makes dist/ hold these files and no others. Each is renamed into place, so a running test never reads half of one. */
export const writeDist = (outputs: ReadonlyArray<Output>): void => {
  const draft = join(ROOT, `.dist-${process.pid}.tmp`)
  for (const { path, text } of outputs) {
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(draft, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 })
    renameSync(draft, path)
  }
  const current = new Set(outputs.map(({ path }) => path))
  for (const name of readdirSync(DIST, { recursive: true, encoding: "utf8" })) {
    const path = join(DIST, name)
    if (!current.has(path) && statSync(path, { throwIfNoEntry: false })?.isFile()) rmSync(path, { force: true })
  }
}
