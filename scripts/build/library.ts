import { build } from "esbuild"
import { ROOT } from "../checkout.ts"
import { DIST, type Output } from "./dist.ts"
import { type Library, outputOf } from "./workspaces.ts"

/** It is one file, so that a page with no bundler can load it. */
const BROWSER_CLIENT = "./feed/client"

/** The subpaths' JavaScript. One split build holds all but one, so that they share one copy of every module. */
export const buildLibrary = async (library: Library): Promise<Array<Output>> => {
  const apart = library.entries.filter(({ subpath }) => subpath === BROWSER_CLIENT)
  const together = library.entries.filter((entry) => entry.subpath !== null && !apart.includes(entry))
  return (await Promise.all([together, apart].map((entries) => bundle({ ...library, entries })))).flat()
}

async function bundle({ entries, dependencies, peers }: Library): Promise<Array<Output>> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: entries.map(({ module }) => ({ in: `packages/${module}.ts`, out: outputOf(module) })),
    outdir: DIST,
    chunkNames: "shared/[name]-[hash]",
    external: [...dependencies, ...peers].map(([name]) => name),
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    metafile: true,
    write: false,
    logLevel: "silent",
  })
  const stray = Object.entries(metafile.inputs)
    .filter(([path]) => !path.includes("node_modules/"))
    .flatMap(([path, { imports }]) =>
      imports
        .filter((imported) => imported.path.includes("node_modules/"))
        .map(({ original }) => `${path} imports "${original}", which its package.json does not list.`),
    )
  if (stray.length > 0) throw new Error(stray.join("\n"))
  return outputFiles
}
