// Installs the packages as a user would, in empty folders outside the checkout, and uses them there.

import { deepEqual, equal, match, ok } from "node:assert/strict"
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { scriptedCodex } from "../integration/live/support/codex.ts"
import { ensureLiveInstalled } from "../integration/live/support/install.ts"
import { type Library, readLibraries } from "./build/workspaces.ts"
import { readManifest, ROOT } from "./checkout.ts"
import { type Example, exampleOf } from "./examples/extract.ts"
import { compileExamples, readExamples, runExample } from "./examples/project.ts"
import {
  checkCommand,
  checkPrograms,
  checkReplay,
  checkRequire,
  checkSubpaths,
  createProject,
  measure,
} from "./install/project.ts"
import { run } from "./run.ts"
import { npmInstall, pack, type Tarballs } from "./tarballs.ts"

const LEAN_LIMITS = { packages: 5, bytes: 5e6 }
const NEEDS_OTEL = "agent-rollcall/feed/otel"
const NEEDS_FULL = /^agent-rollcall-effect\/(store-sql|delegation|feed|testkit)$/

const { full, lean, effect } = readLibraries()
const root = readManifest(ROOT)
const scratch = mkdtempSync(join(tmpdir(), "rollcall-install-"))

const versions = { ...root.devDependencies, ...readManifest(join(ROOT, "packages/effect")).devDependencies }
const pinned = (...names: Array<string>) => names.map((name) => `${name}@${versions[name]}`)
/** What the programs import besides our packages and Effect. */
const THIRD_PARTIES = pinned(
  "@types/pg",
  "@types/ws",
  "@ag-ui/core",
  "@agentclientprotocol/sdk",
  "@opentelemetry/api",
  "@opentelemetry/sdk-trace-base",
)

const specifiersOf = ({ folder, name }: Library) =>
  Object.keys(readManifest(folder).exports ?? {}).map((key) => name + key.slice(1))
const importsOf = ({ code }: Example) =>
  [...code.matchAll(/^(?:import|\}).* from "([^"]+)"/gm)].map(([, name = ""]) => name)
const isEffect3 = (specifier: string) => specifier.endsWith("/effect")

const renamed = (program: Example, from: RegExp, to: string): Example => ({
  ...exampleOf(`${program.name} renamed`, program.code.replaceAll(from, to)),
  runs: program.runs,
  stdout: program.stdout,
})

const CONSUMERS = join(ROOT, "integration/consumers")
const consumerOf = (file: string) => exampleOf(file, readFileSync(join(CONSUMERS, file), "utf8"))
const realCodex = consumerOf("real-codex.ts")
const manual = readExamples()
const programs = [
  ...manual,
  ...readdirSync(CONSUMERS)
    .filter((file) => file !== realCodex.name)
    .map(consumerOf),
]
const writtenFor = (version: Example["effect"]) => programs.filter(({ effect }) => effect === version)

/** Every specifier that a program has imported and run with. */
const used = new Set<string>()

async function check(project: string, chosen: ReadonlyArray<Example>, skipLibCheck = true): Promise<void> {
  await checkPrograms(project, chosen, skipLibCheck)
  for (const specifier of chosen.filter(({ runs }) => runs).flatMap(importsOf)) used.add(specifier)
}

/** Those of the programs that need nothing but Node and these specifiers. */
const within = (specifiers: ReadonlyArray<string>, among: ReadonlyArray<Example>) =>
  among.filter((program) => importsOf(program).every((name) => name.startsWith("node:") || specifiers.includes(name)))

/** Installs these alone, and says what that took, before the types that a compiler needs. */
async function install(name: string, packages: ReadonlyArray<string>) {
  const project = await createProject(join(scratch, name), packages)
  const installed = measure(project)
  const size = `${installed.packages.length} packages, ${(installed.bytes / 1e6).toFixed(1)} MB`
  console.log(`    ${name}: ${size}, ${installed.native.length} native files`)
  await npmInstall(project, pinned("@types/node"))
  return { project, ...installed }
}

async function step<A>(title: string, work: () => Promise<A>): Promise<A> {
  const start = performance.now()
  const result = await work()
  console.log(`ok  ${title} (${((performance.now() - start) / 1000).toFixed(1)} s)`)
  return result
}

/** A repository of the working tree, so that changes not yet committed are checked too. */
async function gitUrl(): Promise<string> {
  const repository = join(scratch, "repository")
  const listing = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], ROOT)
  for (const file of listing.split("\0")) {
    if (file !== "" && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file))
  }
  const identity = ["-c", "user.name=check", "-c", "user.email=check@example.invalid", "-c", "commit.gpgsign=false"]
  await run("git", ["init"], repository)
  await run("git", ["add", "."], repository)
  await run("git", [...identity, "commit", "--message", "Working tree"], repository)
  return `git+${pathToFileURL(repository).href}`
}

async function lint(tarballs: Tarballs): Promise<void> {
  for (const tarball of Object.values(tarballs)) {
    await run(join(ROOT, "node_modules/.bin/publint"), ["run", tarball, "--strict"], ROOT)
    const profile = tarball === tarballs.effect ? "esm-only" : "node16"
    await run(join(ROOT, "node_modules/.bin/attw"), [tarball, "--profile", profile], ROOT)
  }
}

async function checkFullAlone(name: string, source: string): Promise<void> {
  const { project } = await install(name, [source])
  const specifiers = specifiersOf(full).filter((specifier) => specifier !== NEEDS_OTEL)
  await checkCommand(project)
  await checkReplay(project, full.name)
  await checkRequire(project, specifiers)
  await checkSubpaths(project, specifiers.filter(isEffect3), true)
  await checkSubpaths(
    project,
    specifiers.filter((specifier) => !isEffect3(specifier)),
    false,
  )
  await check(
    project,
    within(
      specifiers,
      manual.filter(({ name }) => name.startsWith("README.md")),
    ),
    false,
  )
}

/** The lean package has no SQLite, and says so when it meets a database. */
async function checkNeedsLibsql(project: string): Promise<void> {
  writeFileSync(join(project, "opencode.db"), "SQLite format 3\0")
  const program = `
    const { createRollcall, replayPath } = require("${lean.name}")
    const { opencode } = require("${lean.name}/opencode")
    replayPath(createRollcall(), "opencode.db", { adapters: [opencode] }).catch((error) => console.log(error.message))`
  match(await run(process.execPath, ["--eval", program], project), /needs the package libsql/)
}

async function checkLeanAlone(tarballs: Tarballs): Promise<void> {
  const { project, packages, bytes, native, effects } = await install("lean", [tarballs.lean])
  ok(packages.length <= LEAN_LIMITS.packages, `The lean package installs ${packages.join(", ")}.`)
  ok(bytes <= LEAN_LIMITS.bytes, `The lean package installs ${bytes} bytes.`)
  deepEqual({ native, effects }, { native: [], effects: [] })
  const specifiers = specifiersOf(lean)
  await checkReplay(project, lean.name)
  await checkNeedsLibsql(project)
  await checkRequire(project, specifiers)
  await checkSubpaths(project, specifiers, false)
  const plain = writtenFor(undefined).map((program) => renamed(program, /"agent-rollcall(?=["/])/g, `"${lean.name}`))
  await check(project, within(specifiers, plain), false)
}

/** The app is on the oldest Effect 3 that the full package accepts, and runs the whole manual. */
async function checkOldestEffect3(tarballs: Tarballs): Promise<void> {
  const floor = root.dependencies?.effect?.replace("^", "")
  const packages = ["--save-exact", `effect@${floor}`, tarballs.full, tarballs.lean, ...THIRD_PARTIES]
  const { project, effects } = await install("effect-3", packages)
  deepEqual(effects, [floor])
  ok(
    manual.some(({ effect, stdout }) => effect === 3 && stdout),
    "The manual has no example of Effect 3 with its output.",
  )
  const layers = programs
    .filter(({ name }) => name.endsWith("-layers.ts"))
    .map((program) => renamed(program, /"agent-rollcall-effect([^"]*)"/g, '"agent-rollcall$1/effect"'))
  await checkSubpaths(project, [NEEDS_OTEL], true)
  await check(project, [...writtenFor(3), ...layers, ...writtenFor(undefined)])
}

async function checkRealCodex(project: string): Promise<void> {
  ensureLiveInstalled()
  await compileExamples(project, [realCodex], { skipLibCheck: true })
  const codex = await scriptedCodex("v2", {
    root: [{ spawn: ["tests"] }, { hang: true }],
    tests: [{ spawn: ["flaky"] }, { hang: true }],
    flaky: [{ hang: true }],
  })
  try {
    const ends = ["flaky interrupted", "tests interrupted"]
    const stdout = JSON.stringify({ names: ["tests", "flaky"], ends, unconfirmed: [], turn: "interrupted" })
    await runExample(project, { ...realCodex, stdout }, [JSON.stringify(codex.options)])
    for (const specifier of importsOf(realCodex)) used.add(specifier)
  } finally {
    codex.close()
  }
}

/** First with the lean package alone, and then with the full one added. */
async function checkEffect4(tarballs: Tarballs): Promise<void> {
  const { project, packages, effects } = await install("effect-4", [tarballs.lean, tarballs.effect, "effect@4"])
  match(effects.join(), /^4\.[^,]*$/)
  equal(packages.includes(`node_modules/${full.name}`), false)
  ok(
    manual.some(({ name, effect, runs }) => name.startsWith("docs/effect.md") && effect === 4 && runs),
    "docs/effect.md has no example of Effect 4 to run.",
  )
  const specifiers = specifiersOf(effect).filter((specifier) => !NEEDS_FULL.test(specifier))
  const withoutFull = within([...specifiers, ...specifiersOf(lean), "effect"], writtenFor(4))
  await checkSubpaths(project, specifiers, true)
  await check(project, withoutFull)
  await checkRealCodex(project)

  await npmInstall(project, [tarballs.full, ...pinned("@effect/sql-pg", "@effect/sql-sqlite-node")])
  await checkCommand(project)
  await checkSubpaths(project, specifiersOf(effect), true)
  await check(
    project,
    writtenFor(4).filter((program) => !withoutFull.includes(program)),
  )
  await check(project, within(specifiersOf(full), writtenFor(undefined)).slice(0, 1), false)
}

try {
  const tarballs = await step("npm pack", () => pack(scratch))
  await step("publint and attw", () => lint(tarballs))
  await step("the lean package alone", () => checkLeanAlone(tarballs))
  await step("an app on Effect 4", () => checkEffect4(tarballs))
  await step("the full package alone", () => checkFullAlone("full", tarballs.full))
  await step("an app on the oldest Effect 3", () => checkOldestEffect3(tarballs))
  await step("from a git URL", async () => checkFullAlone("git", await gitUrl()))
  const unused = [full, lean, effect].flatMap(specifiersOf).filter((name) => !name.endsWith(".json") && !used.has(name))
  deepEqual(unused, [], `No program ran with ${unused.join(", ")}. Add one to the manual, or to integration/consumers.`)
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
