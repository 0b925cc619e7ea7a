import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { ROOT } from "../scripts/checkout.ts"
import { extractExamples } from "../scripts/examples/extract.ts"
import { compileExamples, copyRecordings, runExample } from "../scripts/examples/project.ts"

const docs = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"))
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)]
const examples = pages.flatMap((page) => extractExamples(page, readFileSync(join(ROOT, page), "utf8")))

describe("the manual's examples, type-checked against the built package", () => {
  let project = ""

  beforeAll(async () => {
    project = mkdtempSync(join(tmpdir(), "rollcall-docs-"))
    mkdirSync(join(project, "node_modules"))
    symlinkSync(ROOT, join(project, "node_modules/agent-rollcall"), "junction")
    for (const name of ["effect", "@effect", "@types", "@ag-ui", "@agentclientprotocol", "@opentelemetry", "libsql"]) {
      symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name), "junction")
    }
    copyRecordings(project)
    await compileExamples(project, examples, { skipLibCheck: true })
  })

  afterAll(() => rmSync(project, { recursive: true, force: true }))

  it("include one in the README that runs", () => {
    expect(examples.some(({ name, runs }) => runs && name.startsWith("README.md"))).toBe(true)
  })

  for (const example of examples.filter(({ runs }) => runs)) {
    it(`${example.name} runs`, () => runExample(project, example))
  }
})
