import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { type Libraries, type Library, readLibraries } from "./build/workspaces.ts"
import { readManifest, ROOT } from "./checkout.ts"
import { run } from "./run.ts"

export type Tarballs = Record<keyof Libraries, string>

/** Builds the packages, and gives the paths of their tarballs in `destination`. */
export async function pack(destination: string): Promise<Tarballs> {
  const { full, lean, effect } = readLibraries()
  const { version } = readManifest(ROOT)
  mkdirSync(destination, { recursive: true })
  // Not left to the root's `prepare`, which a user's `ignore-scripts` turns off.
  await run("npm", ["run", "build"], ROOT)
  const flags = ["--ignore-scripts", "--pack-destination", destination]
  await run("npm", ["pack", ...flags, full.folder, lean.folder, effect.folder], ROOT)
  const pathOf = ({ name }: Library) => join(destination, `${name}-${version}.tgz`)
  return { full: pathOf(full), lean: pathOf(lean), effect: pathOf(effect) }
}

/** Installs what a project lists, and these packages besides. */
export const npmInstall = (project: string, packages: ReadonlyArray<string> = []): Promise<string> =>
  run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", ...packages], project)
