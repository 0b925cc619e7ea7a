import { deepEqual, equal, match, rejects } from "node:assert/strict"
import fs from "node:fs"
import { join } from "node:path"
import { describe, test } from "node:test"
import { pathToFileURL } from "node:url"
import pnpmShim from "@zkochan/cmd-shim"
import npmShim from "cmd-shim"
import { envWith, executable, folder, HOSTILE, install, node, NODE_FOLDER } from "./support.mjs"
import { onShare, PRINT_ARGS, printedBy, rollcall, start, write } from "./support.mjs"

const ARGS = [...HOSTILE, "two\nlines"]
const PRINT_NODE = "console.log(JSON.stringify([process.execPath, process.env.ELECTRON_RUN_AS_NODE ?? null]))"

describe("a shim", () => {
  for (const [name, writeShim] of Object.entries({ npm: npmShim, pnpm: pnpmShim })) {
    test(`of ${name} for a script gets every argument unchanged`, async () => {
      const env = envWith(await install("agent", PRINT_ARGS, writeShim), NODE_FOLDER)
      deepEqual(await printedBy("agent", { env, args: ARGS }), ARGS)
    })

    test(`of ${name} in node_modules/.bin starts a native program`, async () => {
      const modules = join(folder(), "node_modules")
      const target = executable(join(modules, "agent/bin/agent.exe"))
      await writeShim(target, join(modules, ".bin/agent"))
      const args = ["--print", "JSON.stringify([process.execPath, ...process.argv.slice(1)])", ...ARGS]
      deepEqual(await printedBy("agent", { bin: join(modules, ".bin/agent"), args }), [target, ...ARGS])
    })
  }

  test("of pnpm keeps its NODE_PATH, and the flags of the script's first line", async () => {
    const [prefix, nodePath] = [folder(), [folder(), folder()]]
    const script = "console.log(JSON.stringify([process.env.NODE_PATH, process.execArgv]))"
    const target = write(join(prefix, "cli.js"), `#!/usr/bin/env node --no-warnings\n${script}`)
    await pnpmShim(target, join(prefix, "agent"), { nodePath })
    const env = { ...envWith(prefix), NODE_PATH: "C:\\mine" }
    deepEqual(await printedBy("agent", { env }), [[...nodePath, "C:\\mine"].join(";"), ["--no-warnings"]])
  })

  test("that leads to another, as Yarn's global ones do, is followed", async () => {
    const [inner, outer] = [await install("agent", PRINT_ARGS), folder()]
    write(join(outer, "agent.cmd"), `@"%~dp0\\..\\${inner.split("\\").at(-1)}\\agent.cmd"   %*\r\n`)
    deepEqual(await printedBy("agent", { env: envWith(outer), args: ARGS }), ARGS)
  })

  test("prefers the Node beside it to the PATH's", async () => {
    const prefix = await install("agent", PRINT_NODE)
    const beside = executable(join(prefix, "node.exe"))
    deepEqual(await printedBy("agent", { env: envWith(NODE_FOLDER, prefix) }), [beside, null])
  })

  test("on a share is started", async () => {
    const prefix = onShare()
    await npmShim(write(join(prefix, "cli.js"), `#!/usr/bin/env node\n${PRINT_ARGS}`), join(prefix, "agent"))
    deepEqual(await printedBy("agent", { env: envWith(prefix), args: ARGS }), ARGS)
  })

  test("whose package is gone says so", async () => {
    const prefix = await install("agent", "")
    fs.rmSync(join(prefix, "node_modules"), { recursive: true })
    await rejects(start("agent", { env: envWith(prefix) }), /agent\.cmd leads to .*cli\.js, which does not exist/)
  })
})

describe("a command", () => {
  test("is found under a PATH of any case, with quoted entries", async () => {
    const prefix = `${folder()};x`
    fs.renameSync(await install("agent", PRINT_ARGS), prefix)
    const env = { SystemRoot: process.env.SystemRoot, pAtH: `C:\\absent;;"${prefix}"` }
    deepEqual(await printedBy("agent", { env, args: ["found"] }), ["found"])
  })

  test("is chosen by PATHEXT", async () => {
    const prefix = await install("agent", "console.log('\"shim\"')")
    executable(join(prefix, "agent.exe"))
    const args = ["--print", "'\"program\"'"]
    const under = (PATHEXT) => printedBy("agent", { args, env: { ...envWith(prefix), PATHEXT } })
    deepEqual([await under(".EXE;.CMD"), await under(".JS;.CMD;.EXE")], ["program", "shim"])
  })

  test("is never taken from the working folder", async () => {
    const cwd = folder()
    executable(join(cwd, "agent.exe"))
    const env = envWith(".", "")
    await rejects(start("agent", { cwd, env }), /agent was not found\. Install it/)
    equal((await rollcall(["record", "-o", join(cwd, "out.jsonl"), "--", "agent"], { cwd, env })).code, 127)
  })

  test("of a kind that Windows cannot start says so", async () => {
    await rejects(start("agent", { bin: write(join(folder(), "agent.ps1"), "") }), /is not an executable file/)
  })
})

describe("any other batch file", () => {
  const prefix = folder()
  write(join(prefix, "cli.js"), "console.log(JSON.stringify([process.env.SETTING, ...process.argv.slice(2)]))")
  const bin = write(join(prefix, "agent.bat"), `@echo off\r\nset SETTING=on\r\nnode "%~dp0cli.js" %*\r\n`)
  const env = envWith(NODE_FOLDER)

  test("runs in cmd.exe, with its arguments escaped", async () => {
    const args = HOSTILE.filter((arg) => !arg.includes("%"))
    deepEqual(await printedBy("agent", { bin, env, args }), ["on", ...args])
  })

  test("is refused what cmd.exe would change", async () => {
    for (const arg of ["%PATH%", "two\nlines"]) {
      await rejects(start("agent", { bin, env, args: [arg] }), /cannot be given a % or a line break/)
    }
    const cwd = onShare()
    await rejects(start("agent", { bin, env, cwd }), /cannot run in the network folder/)
  })
})

test("an Electron app runs a shim with the PATH's Node, or else as Node itself", async () => {
  const [prefix, program] = [await install("agent", PRINT_NODE), executable(join(folder(), "App.exe"))]
  const app = `
    process.versions.electron = "33.0.0"
    const { envWith, printedBy } = await import(${JSON.stringify(pathToFileURL("integration/windows/support.mjs"))})
    for (const path of ${JSON.stringify([[prefix, NODE_FOLDER], [prefix]])}) {
      console.log(JSON.stringify(await printedBy("agent", { env: envWith(...path) })))
    }`
  const { stdout, stderr } = await node([write(join(folder(), "app.mjs"), app)], { program })
  match(stdout, /\n.*\n/, stderr)
  deepEqual(stdout.trim().split("\n").map(JSON.parse), [
    [process.execPath, null],
    [program, "1"],
  ])
})
