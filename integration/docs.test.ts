import { rmSync } from "node:fs"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { compileExamples, linkedProject, readExamples, runExample } from "../scripts/examples/project.ts"
import { sampleOf } from "../checks/long.ts"

const all = readExamples()
const isInReadme = ({ name }) => name.startsWith("README.md")

it("has an example in the README that runs", () => {
  expect(all.some((example) => example.runs && isInReadme(example))).toBe(true)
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
