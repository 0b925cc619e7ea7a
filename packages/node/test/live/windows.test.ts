// The parts of running on Windows that need no Windows. integration/windows has the rest.

import { describe, expect, test } from "vitest"
import { readShim } from "../../src/process/shim.ts"
import { leftoversIn } from "../../src/process/windows-tree.ts"
import { missingBuildIn } from "../../src/sqlite/libsql.ts"

describe("leftovers", () => {
  const T = Date.UTC(2026, 0, 1)
  const row = (pid, parent, ms) => `${pid} ${parent} ${(BigInt(T + ms) + 11_644_473_600_000n) * 10_000n}\r\n`
  const among = (...rows) => leftoversIn(rows.join(""), { pid: 8, from: T, to: T + 1000 }).map(({ pid }) => pid)

  test("are the provider's children, and theirs, however late", () => {
    expect(among(row(20, 16, 5000), row(16, 12, 4000), row(12, 8, 500), row(24, 4, 500))).toEqual([12, 16, 20])
  })

  test("are not the children of who had the id before, or has it now", () => {
    expect(among(row(12, 8, -1), row(8, 4, 1001), row(16, 8, 1002), row(20, 16, 1003))).toEqual([])
  })

  test("are not the children of who had a leftover's id before", () => {
    expect(among(row(12, 8, 500), row(16, 12, 400))).toEqual([12])
  })

  test("may have the provider's own id", () => {
    expect(among(row(12, 8, 500), row(8, 12, 2000), row(16, 8, 3000))).toEqual([12, 8, 16])
  })
})

describe("a shim", () => {
  const OLD = String.raw`@IF EXIST "%~dp0\node.exe" (
  "%~dp0\node.exe"  "%~dp0\..\agent\cli.js" %*
) ELSE (
  @SETLOCAL
  @SET PATHEXT=%PATHEXT:;.JS;=;%
  node  "%~dp0\..\agent\cli.js" %*
)`

  test("of Yarn 1 or an old npm is read, also on a share", () => {
    expect(readShim(OLD, String.raw`\\server\$&`)).toEqual({
      target: String.raw`\\server\$&\..\agent\cli.js`,
      node: { path: String.raw`\\server\$&\node.exe`, flags: [] },
    })
  })

  test.each([
    ["sets a variable", `@SET KEY=1\n${OLD}`],
    ["starts two things", OLD.replace("cli.js", "other.js")],
    ["adds an argument", OLD.replaceAll("%*", "--safe %*")],
    ["names a variable", OLD.replaceAll("..", "%VERSION%")],
    ["is empty", ""],
  ])("that %s is left to cmd.exe", (_, text) => expect(readShim(text, "C:\\bin")).toBeUndefined())
})

test("a libsql with no binary is told from no libsql", () => {
  expect(missingBuildIn("Cannot find module '@libsql/linux-s390x-gnu'")).toMatch(/^libsql has no build for /)
  expect(missingBuildIn("Cannot find module 'libsql'")).toBeUndefined()
})
