// Checks examples in a project: a folder in which our packages and `@types/node` resolve.
import { equal } from "node:assert/strict"
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { readLibraries } from "../build/workspaces.ts"
import { ROOT, TSC } from "../checkout.ts"
import { run } from "../run.ts"
import { type Example, extractExamples } from "./extract.ts"

const stemOf = ({ name }: Example) => `examples/${name.replaceAll(/\W/g, "-")}`

/** Examples read recordings by a path relative to where they run. */
export const copyRecordings = (project: string): void =>
  cpSync(join(ROOT, "recordings"), join(project, "recordings"), { recursive: true })

/** The examples of the manual and of each package's README. */
export function readExamples(): Array<Example> {
  const docs = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"))
  const pages = [
    "README.md",
    "packages/core/README.md",
    "packages/effect/README.md",
    ...docs.map((name) => `docs/${name}`),
  ]
  return pages.flatMap((page) => extractExamples(page, readFileSync(join(ROOT, page), "utf8")))
}

const THIRD_PARTIES = ["@types", "@ag-ui", "@agentclientprotocol", "@opentelemetry", "libsql", "ws"]

/** A temporary project that has the built packages and this version of Effect, with nothing installed. */
export function linkedProject(effectVersion: 3 | 4): string {
  const project = mkdtempSync(join(tmpdir(), "rollcall-project-"))
  const modules = join(project, "node_modules")
  const link = (target: string, name: string) =>
    existsSync(target) && symlinkSync(target, join(modules, name), "junction")
  const { full, lean, effect } = readLibraries()
  mkdirSync(modules)
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }))
  for (const { folder, name } of [full, lean]) link(folder, name)
  // Through a link it would look for its peers in the checkout.
  if (effectVersion === 4) cpSync(effect.folder, join(modules, effect.name), { recursive: true })
  const effects = join(ROOT, effectVersion === 4 ? "packages/effect/node_modules" : "node_modules")
  for (const name of ["effect", "@effect"]) link(join(effects, name), name)
  for (const name of THIRD_PARTIES) link(join(ROOT, "node_modules", name), name)
  copyRecordings(project)
  return project
}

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
export const runExample = async (
  project: string,
  example: Example,
  args: ReadonlyArray<string> = [],
): Promise<void> => {
  const stdout = await run(process.execPath, [`${stemOf(example)}.mjs`, ...args], project, 45_000)
  if (example.stdout !== undefined) equal(stdout.trimEnd(), example.stdout.trimEnd())
}
