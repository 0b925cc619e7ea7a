import { spawn } from "node:child_process"
import { once } from "node:events"
import fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import npmShim from "cmd-shim"
import { startProcess } from "../../dist/node/adapter.js"
import { createRollcall } from "../../dist/node/index.js"
import { codex } from "../../dist/codex-adapter/index.js"

export const IS_WINE = process.env.ROLLCALL_WINE === "1"
export const COMMAND = resolve("dist/bin/rollcall.js")
export const NODE_FOLDER = dirname(process.execPath)
export const HOSTILE = ["a & echo b", "|", "%PATH%", "^", 'say "hi" & "', "!PATH!", "<>()", "", "end\\", '\\"', "é 🙂"]
export const PRINT_ARGS = "console.log(JSON.stringify(process.argv.slice(2)))"

const scratch = fs.mkdtempSync(join(tmpdir(), "rollcall é (&) "))
process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }))
export const folder = () => fs.mkdtempSync(join(scratch, "f"))

/** A folder at a UNC path. On Windows every drive is also a share, for an administrator. */
export const onShare = () =>
  IS_WINE ? fs.mkdtempSync("\\\\server\\share\\é #%41 ") : folder().replace(/^(\w):/, "\\\\localhost\\$1$$")

export function write(path, content) {
  fs.mkdirSync(dirname(path), { recursive: true })
  fs.writeFileSync(path, content)
  return path
}

/** A copy of Node under another name. */
export function executable(path) {
  const original = join(scratch, "original.exe")
  if (!fs.existsSync(original)) fs.copyFileSync(process.execPath, original)
  fs.mkdirSync(dirname(path), { recursive: true })
  fs.linkSync(original, path)
  return path
}

/** Installs a command as `npm install --global` does, and gives the folder for the PATH. */
export async function install(name, script, writeShim = npmShim) {
  const prefix = folder()
  const target = write(join(prefix, "node_modules", name, "cli.js"), `#!/usr/bin/env node\n${script}`)
  await writeShim(target, join(prefix, name))
  return prefix
}

export function envWith(...folders) {
  const others = Object.entries(process.env).filter(([name]) => name.toUpperCase() !== "PATH")
  return { ...Object.fromEntries(others), Path: folders.join(";") }
}

export async function node(args, { program = process.execPath, input = "", ...options } = {}) {
  const child = spawn(program, args, options)
  child.stdin.on("error", () => {}).end(input)
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  return { code, stdout, stderr }
}

export const rollcall = (args, options) => node([COMMAND, ...args], options)

/** Starts a command as every live client does. */
export async function start(provider, options) {
  const [tree, lines] = [createRollcall(), []]
  const onLine = (line) => lines.push(JSON.parse(line))
  return { ...(await startProcess(tree, tree.attach(codex), { provider, onLine, ...options })), lines }
}

export async function printedBy(provider, options) {
  const { closed, lines } = await start(provider, options)
  const { message } = await closed
  if (lines.length !== 1) throw new Error(`It printed ${lines.length} lines. ${message}`)
  return lines[0]
}

export async function until(holds) {
  for (const deadline = Date.now() + 30_000; !holds(); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`This did not come true: ${holds}`)
  }
}

export function isGone(pid) {
  try {
    return !process.kill(pid, 0)
  } catch (error) {
    return error.code === "ESRCH"
  }
}
