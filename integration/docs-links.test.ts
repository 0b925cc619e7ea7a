import { existsSync, readdirSync } from "node:fs"
import { join, posix } from "node:path"
import { describe, expect, it } from "vitest"
import manifest from "../package.json" with { type: "json" }
import { ROOT } from "../scripts/checkout.ts"
import { anchorsOf, linksOf } from "./support/markdown.ts"

function pagesIn(folder: string): Array<string> {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : pagesIn(path)
    return path.endsWith(".md") ? [path] : []
  })
}

const targetsOf = (page: string) =>
  linksOf(page)
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [file, anchor] = decodeURI(link).split("#")
      return { link, anchor, path: file ? posix.join(posix.dirname(page), file) : page }
    })

const brokenLinksOf = (page: string) =>
  targetsOf(page)
    .filter(({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor)))
    .map(({ link }) => link)

const manual = [...pagesIn("docs"), ...pagesIn("examples")]
const pages = [...readdirSync(ROOT).filter((name) => name.endsWith(".md")), ...manual]

describe("the manual's links", () => {
  it.each(pages)("in %s lead to a file, and to a heading in it", (page) => {
    expect(brokenLinksOf(page)).toEqual([])
  })

  it("stay within the packed package", () => {
    const packed = ["README.md", "LICENSE", ...manifest.files]
    const strays = manual.flatMap((page) =>
      targetsOf(page).flatMap(({ link, path }) => (packed.includes(path.split("/")[0]!) ? [] : `${page}: ${link}`)),
    )
    expect(strays).toEqual([])
  })

  it("reach every page from the README", () => {
    const reached = new Set(["README.md"])
    for (const page of reached) for (const { path } of targetsOf(page)) if (pages.includes(path)) reached.add(path)
    expect(pagesIn("docs").filter((page) => !reached.has(page))).toEqual([])
  })
})
