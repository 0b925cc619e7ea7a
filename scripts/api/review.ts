import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { readManifest } from "../checkout.ts"
import { faultsOf } from "./faults.ts"
import { listingOf } from "./listing.ts"
import { readSurface, type Subpath } from "./surface.ts"

function firstDifference(listed: string, built: string): string {
  const [before, after] = [listed.split("\n"), built.split("\n")]
  const index = after.findIndex((line, at) => line !== before[at])
  const at = index === -1 ? after.length : index
  return `at line ${at + 1}:\n  - ${before[at] ?? ""}\n  + ${after[at] ?? ""}`
}

export interface ReviewOptions {
  /** Brings the listing up to date first. */
  readonly write: boolean
  /** The folder of the listing. By default the package's own api/. */
  readonly into?: string
  /** The folders of the packages whose exports it may export again. */
  readonly peers?: ReadonlyArray<string>
  /** The name of a package, listed already, that must have each of its subpaths just as it does. */
  readonly partOf?: string
}

const readListed = (path: string): string | null =>
  existsSync(path) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n") : null

/** In place of a second copy of each file, one that names the subpaths, and a fault for each that is not the same. */
function listAsPart(surface: ReadonlyArray<Subpath>, name: string, whole: string, into: string) {
  const renamed = surface.map((each) => ({ ...each, specifier: each.specifier.replace(name, whole) }))
  const faults = [...listingOf(renamed)].flatMap(([file, text]) => {
    const listed = readListed(join(into, file)) ?? ""
    return listed === text ? [] : [`${name} differs from api/${file} ${firstDifference(listed, text)}`]
  })
  const heading = `// ${name}\n// Made by \`npm run api\`, which checks that each subpath is the same as in ${whole}.\n`
  const text = [heading, ...surface.map(({ specifier }) => specifier), ""].join("\n")
  return { listing: new Map([[`${name}.txt`, text]]), faults }
}

/** What is wrong with the API of the built package in `folder`. */
export function reviewApi(folder: string, options: ReviewOptions): Array<string> {
  const { write, into = join(folder, "api"), peers, partOf } = options
  const { name: packageName } = readManifest(folder)
  const surface = readSurface(folder, peers)
  const { listing, faults } =
    partOf === undefined ? { listing: listingOf(surface), faults: [] } : listAsPart(surface, packageName, partOf, into)
  faults.push(...faultsOf(surface, folder))
  const pathOf = (name: string): string => join(into, name)
  mkdirSync(pathOf(""), { recursive: true })
  // The folder also holds the other packages' listings, and the command's.
  const own = readdirSync(pathOf("")).filter((name) => name.startsWith(`${packageName}.`))
  const stale = own.filter((name) => !listing.has(name))
  if (write) {
    for (const name of stale) rmSync(pathOf(name))
    for (const [name, text] of listing) writeFileSync(pathOf(name), text)
    return faults
  }
  const changes = stale.map((name) => `api/${name} lists a subpath that is gone.`)
  for (const [name, text] of listing) {
    const listed = readListed(pathOf(name))
    if (listed === null) changes.push(`api/${name} is missing.`)
    else if (listed !== text) changes.push(`api/${name} differs ${firstDifference(listed, text)}`)
  }
  const advice = "If the change is meant, and breaks no program, run `npm run api` and commit api/."
  return [...faults, ...changes, ...(changes.length > 0 ? [advice] : [])]
}
