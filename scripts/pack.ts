import { join } from "node:path"
import { readManifest, ROOT } from "./checkout.ts"
import { run } from "./run.ts"

/** Builds the package, and gives the path of its tarball in `folder`. */
export const pack = async (folder: string): Promise<string> => {
  const { name, version } = readManifest(ROOT)
  await run("npm", ["pack", "--pack-destination", folder], ROOT)
  return join(folder, `${name}-${version}.tgz`)
}

/** Installs what a project lists, and these packages besides. */
export const npmInstall = (project: string, packages: ReadonlyArray<string> = []): Promise<string> =>
  run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", ...packages], project)
