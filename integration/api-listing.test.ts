import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { reviewApi } from "../scripts/api/review.ts"

const INDEX = `export { open, type Options } from "./open.js"\n/** Builders. */\nexport * as frames from "./frames.js"`
const OPEN = `/** Opens. */\nexport declare const open: (options: Options) => void
/** Its options. */\nexport interface Options {\n  /** Where. */\n  readonly path: string\n}`
const manifest = (exports) => JSON.stringify({ name: "demo", type: "module", exports })

/** A built package whose listing is up to date, and a way to check it after a change. */
function listed() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-api-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const change = (files) => Object.entries(files).forEach(([name, text]) => writeFileSync(join(folder, name), text))
  change({
    "package.json": manifest({ ".": "./index.js" }),
    "index.d.ts": INDEX,
    "open.d.ts": OPEN,
    "frames.d.ts": "/** A ping. */\nexport declare const ping: string",
  })
  expect(reviewApi(folder, { write: true })).toEqual([])
  return { folder, faultsAfter: (files, write = false) => (change(files), reviewApi(folder, { write })) }
}

it("lists signatures and members, and passes a change of comments alone", () => {
  const { folder, faultsAfter } = listed()
  const listing = readFileSync(join(folder, "api/demo.txt"), "utf8")
  for (const part of ["const open: (options: Options) => void", "readonly path: string", "const ping: string"]) {
    expect(listing).toContain(part)
  }
  expect(faultsAfter({ "open.d.ts": OPEN.replace("Where.", "The file.") })).toEqual([])
})

it("fails when a member changes", () => {
  const [fault] = listed().faultsAfter({ "open.d.ts": OPEN.replace("path:", "path?:") })
  expect(fault).toMatch(/^api\/demo.txt differs at line \d+:\n {2}- +readonly path: string;\n {2}\+ +readonly path\?:/)
})

it("fails when a subpath comes or goes, and leaves the command's listing alone", () => {
  const { folder, faultsAfter } = listed()
  const moved = { "package.json": manifest({ "./new": "./index.js" }), "api/cli.txt": "" }
  expect(faultsAfter(moved).slice(0, 2)).toEqual([
    "api/demo.txt lists a subpath that is gone.",
    "api/demo.new.txt is missing.",
  ])
  faultsAfter({}, true)
  expect(readdirSync(join(folder, "api")).sort()).toEqual(["cli.txt", "demo.new.txt"])
})

it.each([
  ["open", { "open.d.ts": OPEN.replace("/** Opens. */", "// Opens.") }],
  ["Options", { "open.d.ts": OPEN.replace("Its options.", "") }],
  ["frames", { "index.d.ts": INDEX.replace("/** Builders. */", "") }],
  ["frames.ping", { "frames.d.ts": "export declare const ping: string" }],
])("fails when %s has no doc comment", (name, files) => {
  expect(listed().faultsAfter(files)).toEqual([`demo: ${name} has no doc comment.`])
})

it.each([
  ["open names Options", { "index.d.ts": INDEX.replace(", type Options", "") }],
  [
    "Options names Base",
    { "open.d.ts": `${OPEN.replace("Options {", "Options extends Base {")}\nexport interface Base {}` },
  ],
  ["Options names PATH", { "open.d.ts": `${OPEN.replace("string", "typeof PATH")}\ndeclare const PATH: "a"` }],
  [
    "Options names Path",
    { "open.d.ts": OPEN.replace("string", 'import("./path.js").Path'), "path.d.ts": "export type Path = string" },
  ],
])("fails when %s, which cannot be imported", (fault, files) => {
  expect(listed().faultsAfter(files, true)).toEqual([`demo: ${fault}, which no subpath exports.`])
})

it("lists a part of a package by its subpaths alone, and fails when one is not the same", () => {
  const [whole, part] = [listed(), listed()]
  const review = () => reviewApi(part.folder, { write: true, into: join(whole.folder, "api"), partOf: "demo" })
  writeFileSync(join(part.folder, "package.json"), manifest({ ".": "./index.js" }).replace("demo", "demo-core"))
  expect(review()).toEqual([])
  expect(readFileSync(join(whole.folder, "api/demo-core.txt"), "utf8")).toMatch(/in demo\.\n\ndemo-core\n$/)
  writeFileSync(join(part.folder, "open.d.ts"), OPEN.replace("path:", "path?:"))
  expect(review()).toEqual([expect.stringContaining("demo-core differs from api/demo.txt")])
})
