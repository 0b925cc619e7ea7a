import { execFileSync } from "node:child_process"
import { readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { ROOT } from "../scripts/checkout.ts"
import { compileExamples, linkedProject, readExamples, runExample } from "../scripts/examples/project.ts"
import { sampleOf } from "../checks/long.ts"

const all = readExamples()
const isInReadme = ({ name }) => name.startsWith("README.md")

it("has an example in the README that runs", () => {
  expect(all.some((example) => example.runs && isInReadme(example))).toBe(true)
})

it("shows in the README what npm start prints", () => {
  const read = (name) => readFileSync(join(ROOT, name), "utf8")
  const [, ...args] = JSON.parse(read("package.json")).scripts.start.split(" ")
  const printed = execFileSync(process.execPath, args, { cwd: ROOT, env: { TZ: "UTC" }, encoding: "utf8" })
  expect(read("README.md")).toContain(`\`\`\`\n${printed}\`\`\``)
})

describe.each([3, 4])("the manual's examples, type-checked against the built packages and Effect %i", (version) => {
  const examples = all.filter(({ effect = 3 }) => effect === version)
  let project = ""

  beforeAll(async () => {
    project = linkedProject(version)
    await compileExamples(project, examples, { skipLibCheck: true })
  })

  afterAll(() => rmSync(project, { recursive: true, force: true }))

  const runnable = examples.filter(({ runs }) => runs)
  for (const example of new Set([...runnable.filter(isInReadme), ...sampleOf(runnable, 4)])) {
    it(`${example.name} runs`, () => runExample(project, example))
  }
})
