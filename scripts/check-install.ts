// Installs the package as a user would, in empty folders outside the checkout, and uses it there.
import { deepEqual, match, ok } from "node:assert/strict"
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { zstd } from "../packages/node/test/transcript/zstd-frames.ts"
import { readManifest, ROOT } from "./checkout.ts"
import { type Example, extractExamples } from "./examples/extract.ts"
import { compileExamples, copyRecordings, runExample } from "./examples/project.ts"
import { npmInstall, pack } from "./tarballs.ts"
import { run } from "./run.ts"

const EFFECT_4 = "effect@4.2.1"
const OTEL_API = "@opentelemetry/api"
const RECORDING = "recordings/demo/codex-end-before-registration.jsonl"

const manifest = readManifest(ROOT)
const examples = extractExamples("README.md", readFileSync(join(ROOT, "README.md"), "utf8"))
const plainExamples = examples.filter(({ effect }) => effect === undefined)
const effectExamples = examples.filter(({ effect }) => effect === 3)
const scratch = mkdtempSync(join(tmpdir(), "rollcall-install-"))

const step = async <A>(title: string, work: () => Promise<A>): Promise<A> => {
  const start = performance.now()
  const result = await work()
  console.log(`ok  ${title} (${((performance.now() - start) / 1000).toFixed(1)} s)`)
  return result
}

/** A repository of the working tree, so that changes not yet committed are checked too. */
const gitUrl = async (): Promise<string> => {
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

const install = async (name: string, packages: ReadonlyArray<string>): Promise<string> => {
  const project = join(scratch, name)
  mkdirSync(project)
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }))
  const nodeTypes = `@types/node@${manifest.devDependencies?.["@types/node"]}`
  await npmInstall(project, [nodeTypes, ...packages])
  copyRecordings(project)
  return project
}

const checkCommand = async (project: string): Promise<void> => {
  const args = ["replay", RECORDING, "--json"]
  const installed = JSON.parse(await run(join(project, "node_modules/.bin/rollcall"), args, project))
  ok(installed.subagents.length > 0, "The installed command found no subagent.")
  deepEqual(installed, JSON.parse(await run(process.execPath, ["dist/bin/rollcall.js", ...args], ROOT)))
}

/** The command writes a store with the installed native driver, and the library reads it. */
const checkStore = async (project: string): Promise<void> => {
  const rollcall = async (...args: Array<string>) =>
    JSON.parse(await run(join(project, "node_modules/.bin/rollcall"), [...args, "--json"], project))
  const expected = await rollcall("replay", RECORDING)
  deepEqual(await rollcall("replay", RECORDING, "--db", "check.db"), expected)
  deepEqual(await rollcall("show", "--db", "check.db"), expected)
  const read = `import { openReader } from "${manifest.name}/store-sql"
    const reader = await openReader({ db: "check.db" })
    console.log(JSON.stringify((await reader.view()).subagents))
    await reader.close()`
  const stored = await run(process.execPath, ["--input-type=module", "--eval", read], project)
  deepEqual(JSON.parse(stored), expected.subagents)
}

/** The decoder is loaded only on first use: by the command from its bundle, and by the library from its dependency. */
const checkZstd = async (project: string): Promise<void> => {
  writeFileSync(join(project, "packed.jsonl.zst"), zstd(readFileSync(join(ROOT, RECORDING))))
  const replay = async (path: string) =>
    JSON.parse(await run(join(project, "node_modules/.bin/rollcall"), ["replay", path, "--json"], project))
  const expected = await replay(RECORDING)
  deepEqual(await replay("packed.jsonl.zst"), expected)
  const read = `import { createRollcall, replayPath } from "${manifest.name}"
    import { codex } from "${manifest.name}/codex"
    const rollcall = createRollcall()
    await replayPath(rollcall, "packed.jsonl.zst", { adapters: [codex] })
    console.log(JSON.stringify(rollcall.list()))`
  const listed = await run(process.execPath, ["--input-type=module", "--eval", read], project)
  deepEqual(JSON.parse(listed), expected.subagents)
}

/** Only one subpath may need the optional peer. */
const checkSubpathsLoad = async (project: string): Promise<void> => {
  const hasPeer = existsSync(join(project, "node_modules", OTEL_API))
  const imports = Object.keys(manifest.exports ?? {})
    .filter((subpath) => hasPeer || subpath !== "./feed/otel")
    .map((subpath) => manifest.name + subpath.slice(1))
    .map((name) => `import "${name}"${name.endsWith(".json") ? ` with { type: "json" }` : ""}`)
  await run(process.execPath, ["--input-type=module", "--eval", imports.join("\n")], project)
}

const checkExamples = async (project: string, chosen: ReadonlyArray<Example>, skipLibCheck: boolean): Promise<void> => {
  await compileExamples(project, chosen, { skipLibCheck })
  for (const example of chosen) if (example.runs) await runExample(project, example)
}

const checkEverything = async (project: string): Promise<void> => {
  await checkCommand(project)
  await checkStore(project)
  await checkZstd(project)
  await checkSubpathsLoad(project)
  await checkExamples(project, plainExamples, false)
  await checkExamples(project, effectExamples, true)
}

try {
  ok(
    plainExamples.some(({ runs }) => runs),
    "README.md has no example of the plain API to run.",
  )
  const { full: tarball } = await step("npm pack", () => pack(scratch))
  await step("publint", () => run(join(ROOT, "node_modules/.bin/publint"), ["run", tarball, "--strict"], ROOT))
  await step("attw", () => run(join(ROOT, "node_modules/.bin/attw"), [tarball, "--profile", "esm-only"], ROOT))
  await step("from the tarball", async () => checkEverything(await install("tarball", [tarball])))
  await step("from a git URL", async () => checkEverything(await install("git", [await gitUrl(), OTEL_API])))
  await step("beside Effect 4", async () => {
    const project = await install("effect-4", [EFFECT_4, tarball])
    match(readManifest(join(project, "node_modules/effect")).version, /^4\./)
    await checkCommand(project)
    await checkStore(project)
    await checkExamples(project, plainExamples, false)
  })
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
