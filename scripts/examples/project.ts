// Checks examples in a project: a folder in which `agent-rollcall` and `@types/node` resolve.
import { equal } from "node:assert/strict"
import { cpSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { ROOT, TSC } from "../checkout.ts"
import { run } from "../run.ts"
import type { Example } from "./extract.ts"

const stemOf = ({ name }: Example) => `examples/${name.replaceAll(/\W/g, "-")}`

/** Examples read recordings by a path relative to where they run. */
export const copyRecordings = (project: string): void =>
  cpSync(join(ROOT, "recordings"), join(project, "recordings"), { recursive: true })

/** Type-checks the examples strictly, and leaves their JavaScript for `runExample`. */
export const compileExamples = async (
  project: string,
  examples: ReadonlyArray<Example>,
  { skipLibCheck }: { readonly skipLibCheck: boolean },
): Promise<void> => {
  if (examples.length === 0) return
  mkdirSync(join(project, "examples"), { recursive: true })
  for (const example of examples) writeFileSync(join(project, `${stemOf(example)}.mts`), example.code)
  const config = {
    compilerOptions: { strict: true, skipLibCheck, target: "ES2023", module: "NodeNext", types: ["node"] },
    files: examples.map((example) => `${stemOf(example)}.mts`),
  }
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config))
  await run(process.execPath, [TSC], project)
}

/** Runs a compiled example. It must end by itself, succeed, and print what its page says. */
export const runExample = async (project: string, example: Example): Promise<void> => {
  const stdout = await run(process.execPath, [`${stemOf(example)}.mjs`], project, 45_000)
  if (example.stdout !== undefined) equal(stdout.trimEnd(), example.stdout.trimEnd())
}
