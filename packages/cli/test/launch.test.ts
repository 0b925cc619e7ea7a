import { execFileSync } from "node:child_process"
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import Module from "node:module"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { NESTED, rollcall, ROOT } from "./support.ts"

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-launch-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

test("the only cache is Node's own, where Node has one, and it changes no output", async () => {
  const folder = scratch()
  const replay = () => rollcall(["replay", NESTED], { env: { TMPDIR: folder, TEMP: folder } })
  const first = await replay()
  expect([first.code, await replay()]).toEqual([0, first])
  expect(readdirSync(folder)).toEqual("enableCompileCache" in Module ? ["node-compile-cache"] : [])
})

test("an outside adapter may be an ES module that cannot be required", async () => {
  const adapter = join(scratch(), "mine.mjs")
  writeFileSync(adapter, 'export default await { name: "mine", detect: () => false, open() {} }')
  expect(await rollcall(["replay", NESTED, "--adapter", adapter])).toMatchObject({ code: 0, stderr: "" })
})

test("a replay needs main.js alone, which holds no Effect, and no installed package", () => {
  const folder = scratch()
  for (const name of ["rollcall.js", "main.js"]) cpSync(join(ROOT, "dist/bin", name), join(folder, name))
  expect(readFileSync(join(folder, "main.js"), "utf8")).not.toMatch(/["']effect\//)
  const output = execFileSync(process.execPath, [join(folder, "rollcall.js"), "replay", join(ROOT, NESTED)], {
    env: { NODE_DISABLE_COMPILE_CACHE: "1" },
  })
  expect(String(output)).toContain("2 subagents")
})

// The build escapes strings, but not regular expressions or raw templates.
test("the bundle is ASCII, since one other character slows the reading of all of it", () => {
  expect(readFileSync(join(ROOT, "dist/bin/main.js"), "utf8").match(/.{0,20}[^\p{ASCII}]+/gu)).toBeNull()
})
