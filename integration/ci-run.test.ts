// .ci/run on a machine that has only what each test gives it. Every program it would start is one that notes its call.

import { execFileSync, spawnSync } from "node:child_process"
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test as anywhere } from "vitest"
import { ROOT } from "../scripts/checkout.ts"
import { hasPosixTools } from "../checks/systems.ts"

const test = anywhere.runIf(hasPosixTools)

function runWith(env, { failing = "nothing", programs = [] } = {}) {
  const home = mkdtempSync(join(tmpdir(), "rollcall-ci-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const [bin, script, log] = [join(home, "bin"), join(home, "clone/.ci/run"), join(home, "calls")]
  for (const folder of [bin, join(script, "..")]) mkdirSync(folder, { recursive: true })
  copyFileSync(join(ROOT, ".ci/run"), script)
  for (const name of ["bash", "env", "dirname", "grep"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(bin, name))
  }
  for (const name of ["npm", "node", "apt-get", "sudo", ...programs]) {
    const noteCall = `#!/bin/sh\necho "${name} $*" >> "${log}"\n[ "$*" != "${failing}" ]\n`
    writeFileSync(join(bin, name), noteCall, { mode: 0o755 })
  }
  const ran = spawnSync(join(bin, "bash"), [script], { env: { PATH: bin, ...env }, encoding: "utf8" })
  return { ...ran, calls: readFileSync(log, "utf8") }
}

test("for a contributor it installs no system package, and ends by naming what it skipped", () => {
  const { status, stdout, calls } = runWith({})
  expect(status).toBe(0)
  expect(calls).toContain("npm test\n")
  expect(calls).toContain("npm run fuzz")
  expect(calls).not.toMatch(/apt-get|test:postgres|test:browser|test:windows/)
  expect(stdout).toMatch(
    /were skipped:\n.*actionlint.*\n.*Postgres.*\n.*better-sqlite3.*\n.*corpus.*\n.*field cases.*\n.*provider cases.*\n.*wine.*\n.*browser.*\n$/,
  )
})

test("in CI it installs what is missing, and fails if that is still not there", () => {
  const { status, stderr, calls } = runWith({ CI: "true" })
  expect(calls).toContain("apt-get install -y -qq postgresql")
  expect([status, stderr]).toEqual([1, expect.stringContaining("could not be installed")])
})

test("with wine it runs the tests for Windows, and with micromamba it gets actionlint", () => {
  const { status, calls } = runWith({}, { programs: ["wine", "wineserver", "x86_64-w64-mingw32-ld", "micromamba"] })
  expect(status).toBe(0)
  expect(calls).toContain("npm run test:windows\n")
  expect(calls).toMatch(/micromamba create .* conda-forge actionlint\nmicromamba run .* actionlint .github/)
})

test("a fault in the workflow ends it", () => {
  const { status, calls } = runWith({}, { programs: ["actionlint"], failing: ".github/workflows/test.yml" })
  expect([status, calls.includes("npm test")]).toEqual([1, false])
})

test("a check that fails ends it", () => {
  const { status, calls } = runWith({ ROLLCALL_POSTGRES_URL: "postgres://" }, { failing: "run test:postgres" })
  expect([status, calls.includes("npm run fuzz")]).toEqual([1, false])
})

test("so do the live tests, which run beside others", () => {
  const { status, calls } = runWith({ ROLLCALL_CHROMIUM: "chromium" }, { failing: "run test:live" })
  expect([status, calls.includes("test:browser")]).toEqual([1, false])
})
