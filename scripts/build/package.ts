import { readManifest, ROOT } from "../checkout.ts"
import { buildCommand } from "./command.ts"
import { buildDeclarations, emitDeclarations } from "./declarations.ts"
import { type Output, writeDist } from "./dist.ts"
import { buildJsonSchema } from "./json-schema.ts"
import { buildLibrary, inCommonJs } from "./library.ts"
import { buildManifests, facadeEdits } from "./manifests.ts"
import { buildPage } from "./page.ts"
import { type Library, readLibraries } from "./workspaces.ts"

/**
 * Gathers the workspaces into dist/ for the root package, and into out/ for the other two. To publish a new subpath,
 * add it to a workspace's `exports` and build: the error gives the line that the root package.json needs.
 */
export const buildPackage = async (): Promise<void> => {
  const libraries = readLibraries()
  const edits = facadeEdits(readManifest(ROOT), libraries.full)
  if (edits.length > 0) throw new Error(["package.json is out of step with the workspaces.", ...edits].join("\n  "))
  await buildPage()
  const emitting = emitDeclarations()
  async function buildOne(library: Library): Promise<Array<Output>> {
    const [code, emitted] = await Promise.all([buildLibrary(library), emitting])
    const outputs = [...code, ...buildDeclarations(library, emitted)]
    return library.hasCommonJs ? [...outputs, ...(await inCommonJs(library, outputs))] : outputs
  }
  const all = Object.values(libraries)
  const outputs = await Promise.all([...all.map(buildOne), buildCommand(libraries.full)])
  writeDist(all, [...outputs.flat(), ...buildManifests(libraries), buildJsonSchema()])
}
