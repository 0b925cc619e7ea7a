import { spawnSync } from "node:child_process"
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { ROOT } from "../scripts/checkout.ts"

function lintFiles(files) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-imports-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  for (const [file, text] of Object.entries(files)) {
    const path = join(folder, "packages", file)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  }
  copyFileSync(join(ROOT, ".oxlintrc.json"), join(folder, ".oxlintrc.json"))
  const oxlint = join(ROOT, "node_modules", "oxlint", "bin", "oxlint")
  return spawnSync(process.execPath, [oxlint], { cwd: folder, encoding: "utf8" })
}

function lint(file, specifier) {
  const { status, stdout } = lintFiles({ [file]: `export { a } from "${specifier}"\n` })
  return { status, isRestricted: stdout.includes("no-restricted-imports") }
}

it.each([
  ["feed/src/a.ts", "@agent-rollcall/store-sql"],
  ["feed/src/a.ts", "../../core/src/model.ts"],
  ["core/src/a.ts", "@agent-rollcall/codex-adapter"],
  ["core/src/lifecycle/a.ts", "../projection/state.ts"],
  ["core/src/lifecycle/a.ts", "node:fs"],
  ["core/src/projection/a.ts", "@agent-rollcall/node"],
  ["core/src/a.ts", "node:path"],
  ["core/src/projection/a.ts", "../durable/ledger.ts"],
  ["node/src/a.ts", "@agent-rollcall/codex-adapter"],
  ["effect/src/a.ts", "@agent-rollcall/core/internal"],
  ["codex-adapter/src/a.ts", "@agent-rollcall/node"],
  ["codex-adapter/src/a.ts", "node:fs"],
  ["claude-adapter/src/saved/a.ts", "../live/session.ts"],
  ["acp-adapter/src/a.ts", "node:child_process"],
  ["opencode-adapter/src/live/a.ts", "@agent-rollcall/core/internal"],
])("the linter keeps %s from importing %s", (file, specifier) => {
  expect(lint(file, specifier)).toEqual({ status: 1, isRestricted: true })
})

it.each([
  ["cli/src/a.ts", "@agent-rollcall/store-sql"],
  ["codex-adapter/src/live/a.ts", "node:fs"],
])("the linter lets %s import %s", (file, specifier) => {
  expect(lint(file, specifier)).toEqual({ status: 0, isRestricted: false })
})

it.each([
  ["a value", "core", 'import { a } from "./a.ts"\nexport const b = () => a'],
  ["a type", "feed", 'import type { A } from "./a.ts"\nexport const b = (a: A) => a'],
  ["a re-export", "cli", 'export { a as b } from "./a.ts"'],
])("the linter finds a circle of imports that %s closes, in %s", (_, name, closing) => {
  const { status, stdout } = lintFiles({
    [`${name}/src/a.ts`]: 'import { b } from "./b.ts"\nexport type A = number\nexport const a = () => b',
    [`${name}/src/b.ts`]: closing,
  })
  expect({ status, isCircle: stdout.includes("no-cycle") }).toEqual({ status: 1, isCircle: true })
})
