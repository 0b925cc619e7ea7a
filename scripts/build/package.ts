import { readManifest, ROOT } from "../checkout.ts"
import { buildCommand } from "./command.ts"
import { buildDeclarations } from "./declarations.ts"
import { writeDist } from "./dist.ts"
import { facadeEdits } from "./facade.ts"
import { buildJsonSchema } from "./json-schema.ts"
import { buildLibrary } from "./library.ts"
import { buildPage } from "./page.ts"
import { readLibrary } from "./workspaces.ts"

/**
 * Gathers the workspaces into dist/, which is all that users install. To publish a new subpath, add it to a
 * workspace's `exports` and build: the error gives the line that the root package.json needs.
 */
export const buildPackage = async (): Promise<void> => {
  const library = readLibrary()
  const edits = facadeEdits(readManifest(ROOT), library)
  if (edits.length > 0) throw new Error(["package.json is out of step with the workspaces.", ...edits].join("\n  "))
  await buildPage()
  const outputs = await Promise.all([buildDeclarations(library), buildLibrary(library), buildCommand(library)])
  writeDist([...outputs.flat(), buildJsonSchema()])
}
