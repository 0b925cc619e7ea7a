// A project outside the checkout that has installed our packages, and the checks of what it got.

import { deepEqual, ok } from "node:assert/strict"
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { zstd } from "../../packages/node/test/transcript/zstd-frames.ts"
import { readManifest, ROOT } from "../checkout.ts"
import { type Example, exampleOf } from "../examples/extract.ts"
import { compileExamples, copyRecordings, runExample } from "../examples/project.ts"
import { run } from "../run.ts"
import { npmInstall } from "../tarballs.ts"

const RECORDING = "recordings/demo/codex-end-before-registration.jsonl"

export async function createProject(project: string, packages: ReadonlyArray<string>): Promise<string> {
  mkdirSync(project)
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }))
  await npmInstall(project, packages)
  copyRecordings(project)
  return project
}

/** What a project has installed. `bytes` counts the files' contents. */
export function measure(project: string) {
  const lock = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"))
  // The lockfile also lists the native packages of other systems.
  const packages = Object.keys(lock.packages).filter((path) => path !== "" && existsSync(join(project, path)))
  const files = readdirSync(join(project, "node_modules"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
  return {
    packages,
    bytes: files.reduce((sum, file) => sum + statSync(file).size, 0),
    native: files.filter((file) => /\.(node|so|dylib|dll|exe)$|binding\.gyp$/.test(file)),
    effects: packages
      .filter((path) => path.endsWith("node_modules/effect"))
      .map((path) => readManifest(join(project, path)).version),
  }
}

const evaluate = async (project: string, code: string, flags = ["--input-type=module"]) =>
  JSON.parse(await run(process.execPath, [...flags, "--eval", code], project))

const command = async (project: string, ...args: Array<string>) =>
  JSON.parse(await run(join(project, "node_modules/.bin/rollcall"), [...args, "--json"], project))

const replayedHere = async () =>
  JSON.parse(await run(process.execPath, ["dist/bin/rollcall.js", "replay", RECORDING, "--json"], ROOT))

function writeCompressed(project: string): string {
  writeFileSync(join(project, "packed.jsonl.zst"), zstd(readFileSync(join(ROOT, RECORDING))))
  return "packed.jsonl.zst"
}

/** The command replays, with its own decoder, and writes a store with the installed driver, which the library reads. */
export async function checkCommand(project: string): Promise<void> {
  const expected = await replayedHere()
  ok(expected.subagents.length > 0, "The command found no subagent.")
  deepEqual(await command(project, "replay", writeCompressed(project)), expected)
  deepEqual(await command(project, "replay", RECORDING, "--db", "check.db"), expected)
  deepEqual(await command(project, "show", "--db", "check.db"), expected)
  const read = `import { openReader } from "agent-rollcall/store-sql"
    const reader = await openReader({ db: "check.db" })
    console.log(JSON.stringify((await reader.view()).subagents))
    await reader.close()`
  deepEqual(await evaluate(project, read), expected.subagents)
}

/** The library loads its decoder only on first use. */
export async function checkReplay(project: string, name: string): Promise<void> {
  const read = `import { createRollcall, replayPath } from "${name}"
    import { codex } from "${name}/codex"
    const rollcall = createRollcall()
    await replayPath(rollcall, "${writeCompressed(project)}", { adapters: [codex] })
    console.log(JSON.stringify(rollcall.list()))`
  deepEqual(await evaluate(project, read), (await replayedHere()).subagents)
}

export async function checkPrograms(
  project: string,
  programs: ReadonlyArray<Example>,
  skipLibCheck: boolean,
): Promise<void> {
  ok(
    programs.some(({ runs }) => runs),
    "There is no program to run.",
  )
  await compileExamples(project, programs, { skipLibCheck })
  for (const program of programs) if (program.runs) await runExample(project, program)
}

/** Each subpath loads, and has the very values that its declarations promise. */
export async function checkSubpaths(
  project: string,
  specifiers: ReadonlyArray<string>,
  skipLibCheck: boolean,
): Promise<void> {
  const imports = specifiers.map(
    (name) => `import("${name}"${name.endsWith(".json") ? `, { with: { type: "json" } }` : ""})`,
  )
  const names: Array<Array<string>> = await evaluate(
    project,
    `console.log(JSON.stringify((await Promise.all([${imports}])).map(Object.keys)))`,
  )
  const consumers = specifiers.flatMap((specifier, index) => {
    if (specifier.endsWith(".json")) return []
    const code = `import { ${names[index]} } from "${specifier}"
      export const all: Record<keyof typeof import("${specifier}"), unknown> = { ${names[index]} }`
    return exampleOf(specifier, code)
  })
  await compileExamples(project, consumers, { skipLibCheck })
}

/** Each subpath can be required, with the same names by a Node that can require an ES module and by one that cannot. */
export async function checkRequire(project: string, specifiers: ReadonlyArray<string>): Promise<void> {
  const code = `console.log(JSON.stringify(${JSON.stringify(specifiers)}.map((name) => Object.keys(require(name)).sort())))`
  deepEqual(await evaluate(project, code, ["--no-experimental-require-module"]), await evaluate(project, code, []))
}
