import { isBuiltin } from "node:module"
import { join, relative } from "node:path"
import { build, type Metafile, type Plugin, transform } from "esbuild"
import { ROOT } from "../checkout.ts"
import { distOf, type Output } from "./dist.ts"
import { generatedGuards } from "./guards.ts"
import { noticesFor } from "./notices.ts"
import { trimmedPrices } from "./price-data.ts"
import { type Library, outputOf, WORKSPACE_SCOPE } from "./workspaces.ts"

/** Each is one file with no imports, so that a page with no bundler can load it. */
const SINGLE_FILES: ReadonlyArray<string | null> = ["./feed/client", "./model"]

const sourceOf = (module: string): string => `packages/${module}.ts`

/** The subpaths' JavaScript. One split build holds all but the single files, so that they share one copy of every module. */
export async function buildLibrary(library: Library): Promise<Array<Output>> {
  const published = library.entries.filter(({ subpath }) => subpath !== null)
  const apart = published.filter(({ subpath }) => SINGLE_FILES.includes(subpath))
  const together = published.filter((entry) => !apart.includes(entry))
  const forBrowsers = together.flatMap(({ browser }) => browser ?? [])
  const [split, ...singles] = await Promise.all([
    bundle(library, [...together.map(({ module }) => module), ...forBrowsers]),
    ...apart.map(({ module }) => bundle(library, [module])),
  ])
  checkNeedNoNode(split.metafile, forBrowsers)
  const outputs: Array<Output> = [split, ...singles].flatMap(({ outputFiles }) => outputFiles)
  if (library.inlines.length === 0) return outputs
  const notices = noticesFor(split.metafile, library.name, library.inlines)
  return [...outputs, { path: join(distOf(library), "THIRD-PARTY-NOTICES.txt"), text: notices }]
}

/** Leaves the workspaces that a peer publishes to that peer. */
const fromPeers = ({ name, borrows }: Library): Plugin => ({
  name: "from-peers",
  setup: ({ onResolve }) =>
    onResolve({ filter: new RegExp(`^${WORKSPACE_SCOPE}`) }, ({ path }) =>
      borrows.has(path)
        ? { path: borrows.get(path), external: true }
        : { errors: [{ text: `${name} imports "${path}", which none of its peers publishes.` }] },
    ),
})

async function bundle(library: Library, modules: ReadonlyArray<string>) {
  const result = await build({
    absWorkingDir: ROOT,
    entryPoints: modules.map((module) => ({ in: sourceOf(module), out: outputOf(module) })),
    outdir: distOf(library),
    chunkNames: "shared/[name]-[hash]",
    external: [...library.dependencies, ...library.peers].map(([name]) => name),
    plugins: library.borrows.size > 0 ? [fromPeers(library)] : [generatedGuards, trimmedPrices],
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    metafile: true,
    write: false,
    logLevel: "silent",
  })
  const stray = Object.entries(result.metafile.inputs)
    .filter(([path]) => !path.includes("node_modules/"))
    .flatMap(([path, { imports }]) =>
      imports
        .filter((imported) => imported.path.includes("node_modules/"))
        .map(({ original }) => `${path} imports "${original}", which its package.json does not list.`),
    )
  if (stray.length > 0) throw new Error(stray.join("\n"))
  return result
}

/** A bundler's dev server shakes no tree, so a page loads every file that these entries reach. */
function checkNeedNoNode({ outputs }: Metafile, modules: ReadonlyArray<string>): void {
  for (const module of modules) {
    const reached = new Set(Object.keys(outputs).filter((path) => outputs[path]?.entryPoint === sourceOf(module)))
    for (const path of reached) {
      if (isBuiltin(path)) throw new Error(`${sourceOf(module)} is for browsers, but it reaches "${path}".`)
      for (const imported of outputs[path]?.imports ?? []) reached.add(imported.path)
    }
  }
}

/** The same files again under dist/cjs/, where a package.json makes them, and their declarations, CommonJS. */
export async function inCommonJs(library: Library, outputs: ReadonlyArray<Output>): Promise<Array<Output>> {
  const folder = join(distOf(library), "cjs")
  const options = { format: "cjs", platform: "node", target: "node20", sourcefile: "module.mjs" } as const
  const copies = outputs
    .filter(({ path }) => /\.[jt]s$/.test(path))
    .map(async ({ path, text }) => ({
      path: join(folder, relative(distOf(library), path)),
      text: path.endsWith(".js") ? (await transform(text, options)).code : text,
    }))
  return [{ path: join(folder, "package.json"), text: '{ "type": "commonjs" }\n' }, ...(await Promise.all(copies))]
}
