import { rmSync } from "node:fs"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { compileExamples, linkedProject, readExamples, runExample } from "../scripts/examples/project.ts"

const all = readExamples()

it("has an example in the README that runs", () => {
  expect(all.some(({ name, runs }) => runs && name.startsWith("README.md"))).toBe(true)
})

describe.each([3, 4])("the manual's examples, type-checked against the built packages and Effect %i", (version) => {
  const examples = all.filter(({ effect = 3 }) => effect === version)
  let project = ""

  beforeAll(async () => {
    project = linkedProject(version)
    await compileExamples(project, examples, { skipLibCheck: true })
  })

  afterAll(() => rmSync(project, { recursive: true, force: true }))

  for (const example of examples.filter(({ runs }) => runs)) {
    it(`${example.name} runs`, () => runExample(project, example))
  }
})
