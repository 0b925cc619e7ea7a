import { existsSync, readdirSync } from "node:fs"
import { join, posix } from "node:path"
import { type Manifest, readManifest, ROOT } from "../checkout.ts"

/** One export of a workspace. */
export interface Entry {
  /** How sibling packages import it: `@agent-rollcall/effect3/codex`. */
  readonly specifier: string
  /** Its key in the root `exports`: `./codex/effect`. Null for `./internal…`, which only siblings may import. */
  readonly subpath: string | null
  /** Its path under packages/, with no extension: `effect3/src/codex`. */
  readonly module: string
  /** Whether it belongs to the plain API, which shows no Effect type. */
  readonly isPlain: boolean
}

export interface Library {
  readonly entries: ReadonlyArray<Entry>
  /** Third-party dependencies, by name and version. */
  readonly dependencies: ReadonlyArray<readonly [string, string]>
  /** What a single subpath needs, and only its users install. */
  readonly peers: ReadonlyArray<readonly [string, string]>
}

const WORKSPACE_SCOPE = "@agent-rollcall/"

/** Where a module lands under dist/: `core/src/index` becomes `core/index`. */
export const outputOf = (module: string): string => module.replace("/src/", "/")

/** Core has none of its own: `node` exports all of it again. */
function subpathOf(folder: string, key: string): string | null {
  if (folder === "core" || key.startsWith("./internal")) return null
  if (folder === "node") return key
  return folder === "effect3" ? `${key}/effect` : `./${folder.replace(/-adapter$/, "")}${key.slice(1)}`
}

const entriesOf = (folder: string, manifest: Manifest): Array<Entry> =>
  Object.entries(manifest.exports ?? {}).map(([key, source]) => ({
    specifier: manifest.name + key.slice(1),
    subpath: subpathOf(folder, key),
    module: posix.join(folder, source.replace(/\.ts$/, "")),
    isPlain: folder !== "effect3",
  }))

/** What every workspace but the command exports and needs. The command is bundled, so it asks nothing of users. */
export const readLibrary = (): Library => {
  const packages = join(ROOT, "packages")
  const workspaces = readdirSync(packages)
    .filter((folder) => folder !== "cli" && folder !== "effect" && existsSync(join(packages, folder, "package.json")))
    .map((folder) => ({ folder, manifest: readManifest(join(packages, folder)) }))
  return {
    entries: workspaces.flatMap(({ folder, manifest }) => entriesOf(folder, manifest)),
    dependencies: workspaces
      .flatMap(({ manifest }) => Object.entries(manifest.dependencies ?? {}))
      .filter(([name]) => !name.startsWith(WORKSPACE_SCOPE)),
    peers: workspaces.flatMap(({ manifest }) => Object.entries(manifest.peerDependencies ?? {})),
  }
}
