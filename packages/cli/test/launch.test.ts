import { execFileSync } from "node:child_process"
import { chmodSync, cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { crc32 } from "node:zlib"
import { expect, onTestFinished, test } from "vitest"
import { NESTED, rollcall, ROOT } from "./support.ts"

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-launch-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const env = { TMPDIR: folder, TEMP: folder }
  const cacheFolder = () =>
    join(
      folder,
      readdirSync(folder).find((name) => name.startsWith("rollcall-code-"))!,
    )
  const replay = (...args) => rollcall(["replay", NESTED, ...args], { env })
  return { folder, env, replay, cacheFolder, cacheFile: () => join(cacheFolder(), "replay") }
}

test("bytecode is written once, and gives the same output", async () => {
  const { replay, cacheFile } = scratch()
  const first = await replay()
  const { ino } = statSync(cacheFile())
  expect([first.code, await replay(), statSync(cacheFile()).ino]).toEqual([0, first, ino])
})

test("an outside adapter loads under cached bytecode", async () => {
  const { folder, replay } = scratch()
  const adapter = join(folder, "mine.mjs")
  writeFileSync(adapter, 'export default await { name: "mine", detect: () => false, open() {} }')
  const first = await replay("--adapter", adapter)
  expect([first.code, await replay("--adapter", adapter)]).toEqual([0, first])
})

test("bytecode that was cut short is replaced", async () => {
  const { replay, cacheFile } = scratch()
  const first = await replay()
  writeFileSync(cacheFile(), readFileSync(cacheFile()).subarray(0, 1000))
  expect(await replay()).toEqual(first)
  expect(statSync(cacheFile()).size).toBeGreaterThan(1000)
})

/** A copy of the launcher, beside a bundle that prints one word. */
function launcherIn({ folder, env }) {
  for (const name of ["rollcall.js", "package.json"]) cpSync(join(ROOT, "dist/bin", name), join(folder, name))
  return {
    install: (word) => writeFileSync(join(folder, "main.js"), `process.stdout.write("${word}")`),
    run: (name) => execFileSync(process.execPath, [join(folder, "rollcall.js"), name], { env, encoding: "utf8" }),
  }
}

test("a new bundle of the same length is not run from the old one's bytecode", () => {
  const { install, run } = launcherIn(scratch())
  install("old")
  expect(run("replay")).toBe("old")
  install("new")
  expect(run("replay")).toBe("new")
})

test("damaged bytecode is not run", () => {
  const place = scratch()
  const { install, run } = launcherIn(place)
  install("original")
  run("replay")
  const bytecode = readFileSync(place.cacheFile(), "latin1")
  expect(bytecode).toContain("original")
  writeFileSync(place.cacheFile(), bytecode.replace("original", "replaced"), "latin1")
  expect(run("replay")).toBe("original")
})

test.skipIf(process.platform === "win32")("a folder that others can write to is neither read nor written", () => {
  const place = scratch()
  const { install, run } = launcherIn(place)
  install("original")
  run("replay")
  const file = readFileSync(place.cacheFile(), "latin1")
  const [header, stamp] = /^(.*?;)\d+ +/.exec(file)
  const code = Buffer.from(file.slice(header.length).replace("original", "replaced"), "latin1")
  writeFileSync(place.cacheFile(), Buffer.concat([Buffer.from(`${stamp}${crc32(code)}`.padEnd(header.length)), code]))
  chmodSync(place.cacheFolder(), 0o777)
  expect([run("replay"), run("show")]).toEqual(["original", "original"])
  expect(readdirSync(place.cacheFolder())).toEqual(["replay"])
  chmodSync(place.cacheFolder(), 0o700)
  expect(run("replay")).toBe("replaced")
})

test("help, a failure and NODE_DISABLE_COMPILE_CACHE write nothing, and a temporary folder is not needed", async () => {
  const { folder, env, replay } = scratch()
  await replay("--help")
  await replay("missing.jsonl")
  const plain = await rollcall(["replay", NESTED], { env: { ...env, NODE_DISABLE_COMPILE_CACHE: "1" } })
  expect(readdirSync(folder)).toEqual([])
  const file = join(ROOT, NESTED)
  expect(await rollcall(["replay", NESTED], { env: { TMPDIR: file, TEMP: file } })).toEqual(plain)
})

test("a replay loads no installed package, such as those of the store, the feed and MCP", async () => {
  const { folder } = scratch()
  cpSync(join(ROOT, "dist/bin"), folder, { recursive: true })
  const output = execFileSync(process.execPath, [join(folder, "rollcall.js"), "replay", join(ROOT, NESTED)], {
    env: { NODE_DISABLE_COMPILE_CACHE: "1" },
  })
  expect(String(output)).toContain("2 subagents")
})

// The build escapes strings, but not regular expressions or raw templates.
test("the bundle is ASCII, since one other character slows the reading of all of it", () => {
  expect(readFileSync(join(ROOT, "dist/bin/main.js"), "utf8").match(/.{0,20}[^\p{ASCII}]+/gu)).toBeNull()
})
