import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import type { Metafile } from "esbuild"
import { readManifest, ROOT } from "../checkout.ts"

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/

const noticeOf = (folder: string): string => {
  const { name, version, license } = readManifest(folder)
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8").trim())
  if (texts.length === 0) throw new Error(`${name} is bundled, but has no licence file to carry.`)
  return [`${name} ${version} (${license ?? "see below"})`, ...texts].join("\n\n")
}

/** The licence of every package that has code in a bundle, and of those whose `data` it holds. */
export const noticesFor = (bundle: Metafile, subject: string, data: ReadonlyArray<string> = []): string => {
  const folders = Object.values(bundle.outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => PACKAGE_FOLDER.exec(path)?.[0] ?? [])
    .concat(data.map((name) => `node_modules/${name}`))
  const notices = [...new Set(folders)].toSorted().map((folder) => noticeOf(join(ROOT, folder)))
  return `${[`${subject} includes code from these packages.`, ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`
}
