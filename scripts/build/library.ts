import { build } from "esbuild"
import { ROOT } from "../checkout.ts"
import { DIST, type Output } from "./dist.ts"
import { type Library, outputOf } from "./workspaces.ts"

/** The subpaths' JavaScript. One split build holds them all, so that they share one copy of every module. */
export const buildLibrary = async ({ entries, dependencies, peers }: Library): Promise<Array<Output>> => {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: entries
      .filter(({ subpath }) => subpath !== null)
      .map(({ module }) => ({ in: `packages/${module}.ts`, out: outputOf(module) })),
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
