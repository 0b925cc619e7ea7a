import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

/** What a key of `exports` leads to: a file, or a target for each condition. */
export type Target = string | { readonly [condition: string]: Target | undefined }

export interface Manifest {
  readonly name: string
  readonly version: string
  readonly license?: string
  readonly engines?: Readonly<Record<string, string>>
  readonly exports?: Readonly<Record<string, Target>>
  readonly dependencies?: Readonly<Record<string, string>>
  readonly peerDependencies?: Readonly<Record<string, string>>
  readonly devDependencies?: Readonly<Record<string, string>>
}

export const ROOT = fileURLToPath(new URL("..", import.meta.url))

export const TSC = join(ROOT, "node_modules/typescript/bin/tsc")

export const VITEST = join(ROOT, "node_modules/vitest/vitest.mjs")

export const readManifest = (folder: string): Manifest => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))

/** The file that Node imports for each key of a package's `exports`. */
export const exportedFiles = ({ exports = {} }: Manifest): Array<readonly [key: string, file: string]> =>
  Object.entries(exports).map(([key, target]) => [key, String(typeof target === "string" ? target : target.default)])
