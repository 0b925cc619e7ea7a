import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { readManifest } from "../checkout.ts"
import { faultsOf } from "./faults.ts"
import { listingOf } from "./listing.ts"
import { readSurface } from "./surface.ts"

function firstDifference(listed: string, built: string): string {
  const [before, after] = [listed.split("\n"), built.split("\n")]
  const index = after.findIndex((line, at) => line !== before[at])
  const at = index === -1 ? after.length : index
  return `at line ${at + 1}:\n  - ${before[at] ?? ""}\n  + ${after[at] ?? ""}`
}

/** What is wrong with the API of the built package in `folder`. With `write`, its api/ is first brought up to date. */
export function reviewApi(folder: string, { write }: { readonly write: boolean }): Array<string> {
  const surface = readSurface(folder)
  const listing = listingOf(surface)
  const pathOf = (name: string): string => join(folder, "api", name)
  mkdirSync(pathOf(""), { recursive: true })
  // The folder also holds the command's listing.
  const own = readdirSync(pathOf("")).filter((name) => name.startsWith(`${readManifest(folder).name}.`))
  const stale = own.filter((name) => !listing.has(name))
  const faults = faultsOf(surface, folder)
  if (write) {
    for (const name of stale) rmSync(pathOf(name))
    for (const [name, text] of listing) writeFileSync(pathOf(name), text)
    return faults
  }
  const changes = stale.map((name) => `api/${name} lists a subpath that is gone.`)
  for (const [name, text] of listing) {
    const listed = existsSync(pathOf(name)) ? readFileSync(pathOf(name), "utf8").replaceAll("\r\n", "\n") : null
    if (listed === null) changes.push(`api/${name} is missing.`)
    else if (listed !== text) changes.push(`api/${name} differs ${firstDifference(listed, text)}`)
  }
  const advice = "If the change is meant, and breaks no program, run `npm run api` and commit api/."
  return [...faults, ...changes, ...(changes.length > 0 ? [advice] : [])]
}
