// The three packages that are published, and which exports of the workspaces each one gathers.

import { existsSync, readdirSync } from "node:fs"
import { join, posix } from "node:path"
import { type Manifest, readManifest, ROOT } from "../checkout.ts"

const PRICE_LIST = "@pydantic/genai-prices"

/** One export of a workspace. */
export interface Entry {
  /** How sibling packages import it: `@agent-rollcall/effect3/codex`. */
  readonly specifier: string
  /** Its key in the published `exports`: `./codex/effect`. Null for one that is not published under a key. */
  readonly subpath: string | null
  /** Its path under packages/, with no extension: `effect3/src/codex`. */
  readonly module: string
  /** The module that stands in for it in a browser, if it holds parts that need Node. */
  readonly browser: string | undefined
  /** Whether it belongs to the plain API, which shows no Effect type. */
  readonly isPlain: boolean
}

export interface Library {
  readonly name: string
  /** Where its package.json and its dist/ lie. */
  readonly folder: string
  readonly entries: ReadonlyArray<Entry>
  /** Third-party dependencies, by name and version. */
  readonly dependencies: ReadonlyArray<readonly [string, string]>
  /** What its users install themselves. */
  readonly peers: ReadonlyArray<readonly [string, string]>
  /** The third-party packages whose data it holds. */
  readonly inlines: ReadonlyArray<string>
  /** What stands for each workspace that a peer publishes: for `@agent-rollcall/core`, `agent-rollcall-core`. */
  readonly borrows: ReadonlyMap<string, string>
  /** Whether it has a copy in CommonJS, for a Node that cannot `require` an ES module. */
  readonly hasCommonJs: boolean
}

interface Workspace {
  readonly folder: string
  readonly manifest: Manifest
}

export const WORKSPACE_SCOPE = "@agent-rollcall/"

/** Where a module lands under dist/: `core/src/index` becomes `core/index`. */
export const outputOf = (module: string): string => module.replace("/src/", "/")

/** `node` exports all of core again, but for the model. */
function subpathOf(folder: string, key: string): string | null {
  if (key === "./browser" || key.startsWith("./internal")) return null
  if (folder === "core") return key === "./model" ? key : null
  if (folder === "node" || folder === "effect") return key
  return folder === "effect3" ? `${key}/effect` : `./${folder.replace(/-adapter$/, "")}${key.slice(1)}`
}

function moduleOf({ folder, manifest }: Workspace, key: string): string | undefined {
  const source = manifest.exports?.[key]
  return typeof source === "string" ? posix.join(folder, source.replace(/\.ts$/, "")) : undefined
}

const readWorkspace = (folder: string): Workspace => ({
  folder,
  manifest: readManifest(join(ROOT, "packages", folder)),
})

/** In a browser, core stands in for `node`, and a workspace's `./browser` for its `.`. */
function browserModuleOf(workspace: Workspace, key: string): string | undefined {
  if (workspace.folder === "node") return moduleOf(readWorkspace("core"), key)
  return key === "." ? moduleOf(workspace, "./browser") : undefined
}

const entriesOf = (workspace: Workspace): Array<Entry> =>
  Object.keys(workspace.manifest.exports ?? {}).flatMap((key) => {
    const { folder, manifest } = workspace
    const module = moduleOf(workspace, key)
    if (module === undefined) return []
    const [specifier, subpath] = [manifest.name + key.slice(1), subpathOf(folder, key)]
    const browser = subpath === null ? undefined : browserModuleOf(workspace, key)
    return { specifier, subpath, module, browser, isPlain: !folder.startsWith("effect") }
  })

function gather(
  name: string,
  folder: string,
  workspaces: ReadonlyArray<Workspace>,
  inlines: Array<string> = [],
): Library {
  return {
    name,
    folder,
    entries: workspaces.flatMap(entriesOf),
    dependencies: workspaces
      .flatMap(({ manifest }) => Object.entries(manifest.dependencies ?? {}))
      .filter(([name]) => !name.startsWith(WORKSPACE_SCOPE)),
    peers: workspaces.flatMap(({ manifest }) => Object.entries(manifest.peerDependencies ?? {})),
    inlines,
    borrows: new Map(),
    hasCommonJs: true,
  }
}

/** By the name under which a workspace imports it, the name under which a program does. */
const publishedBy = ({ name, entries }: Library): Array<readonly [string, string]> =>
  entries.flatMap(({ specifier, subpath, browser }) => {
    if (subpath === null) return []
    const standIn = entries.find(({ module }) => module === browser)
    return [specifier, ...(standIn ? [standIn.specifier] : [])].map((each) => [each, name + subpath.slice(1)] as const)
  })

export interface Libraries {
  /** The root package. The command is bundled into it, and asks nothing of users. */
  readonly full: Library
  readonly lean: Library
  readonly effect: Library
}

export function readLibraries(): Libraries {
  const { name, version } = readManifest(ROOT)
  const workspaces = readdirSync(join(ROOT, "packages"))
    .filter((folder) => existsSync(join(ROOT, "packages", folder, "package.json")))
    .map(readWorkspace)
  const among = (folders: RegExp) => workspaces.filter(({ folder }) => folders.test(folder))
  const staged = (suffix: string, parts: Array<Workspace>) =>
    gather(`${name}-${suffix}`, join(ROOT, "out", `${name}-${suffix}`), parts)

  const full = gather(name, ROOT, among(/^(?!(cli|effect)$)/), [PRICE_LIST])
  const plain = staged("core", among(/^(core|node|.*-adapter)$/))
  // Their Schemas become guards, so only the build needs Effect.
  const lean = { ...plain, dependencies: plain.dependencies.filter(([name]) => name !== "effect") }
  const effect: Library = {
    ...staged("effect", among(/^effect$/)),
    dependencies: [],
    peers: [
      ["effect", "^4"],
      [lean.name, `^${version}`],
      [full.name, `^${version}`],
    ],
    borrows: new Map([...publishedBy(full), ...publishedBy(lean)]),
    // Effect 4 has none either.
    hasCommonJs: false,
  }
  return { full, lean, effect }
}
