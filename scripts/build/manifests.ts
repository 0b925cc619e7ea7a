// The package.json of each published package. The root's is written by hand and checked; the other two are made here.

import { readFileSync } from "node:fs"
import { join } from "node:path"
import { type Manifest, readManifest, ROOT, type Target } from "../checkout.ts"
import type { Output } from "./dist.ts"
import { SCHEMA_EXPORT } from "./json-schema.ts"
import { type Entry, type Libraries, type Library, outputOf } from "./workspaces.ts"

/**
 * Only a bundle for a browser goes without Node's parts. Electron sets `browser` and `node`, and Jest's jsdom sets
 * `browser` without `module`. Node sets `module-sync` if it can `require` an ES module.
 */
function targetOf({ module, browser }: Entry, { hasCommonJs }: Library): Target {
  const path = `./dist/${outputOf(module)}.js`
  if (!hasCommonJs) return path
  const others = { require: `./dist/cjs/${outputOf(module)}.js`, default: path }
  return {
    // Jest does not go on to the next condition when none inside this one holds.
    ...(browser && { browser: { node: path, module: `./dist/${outputOf(browser)}.js`, ...others } }),
    "module-sync": path,
    ...others,
  }
}

const exportsOf = (library: Library): Array<readonly [string, Target]> => [
  ...library.entries.flatMap((entry) =>
    entry.subpath === null ? [] : [[entry.subpath, targetOf(entry, library)] as const],
  ),
  ["./package.json", "./package.json"],
]

const editsFor = (
  field: string,
  actual: Readonly<Record<string, Target>>,
  wanted: ReadonlyArray<readonly [string, Target]>,
): Array<string> => [
  // As text, since the order of conditions matters.
  ...wanted
    .filter(([key, value]) => JSON.stringify(actual[key]) !== JSON.stringify(value))
    .map(([key, value]) => `${field}: set "${key}": ${JSON.stringify(value)}`),
  ...Object.keys(actual)
    .filter((key) => !wanted.some(([wantedKey]) => wantedKey === key))
    .map((key) => `${field}: remove "${key}", which no library workspace lists`),
]

/** The edits that would bring the root package.json into step with the workspaces that it publishes. */
export const facadeEdits = (root: Manifest, library: Library): Array<string> => [
  ...editsFor("exports", root.exports ?? {}, [...exportsOf(library), SCHEMA_EXPORT]),
  ...new Set(editsFor("dependencies", root.dependencies ?? {}, library.dependencies)),
  ...editsFor("peerDependencies", root.peerDependencies ?? {}, library.peers),
]

function filesOf(library: Library, workspace: string, fields: object): Array<Output> {
  const { version, license, engines } = readManifest(ROOT)
  const exports = Object.fromEntries(exportsOf(library))
  const manifest = {
    name: library.name,
    version,
    license,
    type: "module",
    files: ["dist"],
    exports,
    engines,
    ...fields,
  }
  return Object.entries({
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "README.md": readFileSync(join(ROOT, "packages", workspace, "README.md"), "utf8"),
    LICENSE: readFileSync(join(ROOT, "LICENSE"), "utf8"),
  }).map(([name, text]) => ({ path: join(library.folder, name), text }))
}

/** What lies beside dist/ in the two packages that are not the root. */
export const buildManifests = ({ full, lean, effect }: Libraries): Array<Output> => [
  ...filesOf(lean, "core", {
    description: "Rollcall's tree of subagents, its adapters and their clients, with little to install",
    dependencies: Object.fromEntries(lean.dependencies),
  }),
  ...filesOf(effect, "effect", {
    description: "Rollcall's tree of subagents as services, Layers and Streams of Effect 4",
    peerDependencies: Object.fromEntries(effect.peers),
    peerDependenciesMeta: { [full.name]: { optional: true } },
    // Those that can `require` an ES module.
    engines: { node: "^20.19 || >=22.12" },
  }),
]
