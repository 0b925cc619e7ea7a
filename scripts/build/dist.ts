import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { ROOT } from "../checkout.ts"
import type { Library } from "./workspaces.ts"

export const distOf = ({ folder }: Library): string => join(folder, "dist")

export interface Output {
  /** Absolute. */
  readonly path: string
  readonly text: string
}

/**
 * Writes these files, and leaves no others in the libraries' dist/. Each is renamed into place, so a running test
 * never reads half of one.
 */
export const writeDist = (libraries: ReadonlyArray<Library>, outputs: ReadonlyArray<Output>): void => {
  const draft = join(ROOT, `.dist-${process.pid}.tmp`)
  for (const { path, text } of outputs) {
    if (existsSync(path) && readFileSync(path, "utf8") === text) continue
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(draft, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 })
    renameSync(draft, path)
  }
  const current = new Set(outputs.map(({ path }) => path))
  for (const dist of libraries.map(distOf).filter(existsSync)) {
    for (const name of readdirSync(dist, { recursive: true, encoding: "utf8" })) {
      const path = join(dist, name)
      if (!current.has(path) && statSync(path, { throwIfNoEntry: false })?.isFile()) rmSync(path, { force: true })
    }
  }
}
