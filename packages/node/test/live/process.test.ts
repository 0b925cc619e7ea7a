import { execFile } from "node:child_process"
import { readFile } from "node:fs/promises"
import { dirname, relative } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { expect, it, onTestFinished, vi } from "vitest"
import { ProviderUnavailable } from "@agent-rollcall/core"
import { exitError, spawnPiped } from "../../src/live/process.ts"
import { hasSignals, isWindows } from "../../../../checks/systems.ts"

const HERE = fileURLToPath(import.meta.url)
const IDLE = "setInterval(() => {}, 1000)"

async function start(script, { lineBytes = 64 * 2 ** 20, ...options } = {}) {
  const lines = []
  const handlers = { onMessage: (text) => lines.push(text), onProblem: () => lines.push("too long") }
  const all = { bin: process.execPath, args: ["-e", script], env: {}, ...options }
  const child = await spawnPiped("fake", all, lineBytes, handlers)
  onTestFinished(child.close)
  const firstLine = () => vi.waitUntil(() => lines[0], { timeout: 20_000 })
  return { ...child, lines, firstLine }
}

function isGone(pid) {
  try {
    process.kill(Number(pid), 0)
  } catch (error) {
    if (error.code === "ESRCH") return true
    throw error
  }
  // An orphan that nobody has reaped yet is gone too.
  return readFile(`/proc/${Number(pid)}/stat`, "utf8").then(
    (stat) => stat.includes(") Z "),
    () => false,
  )
}

const expectGone = (pid) => expect.poll(() => isGone(pid), { timeout: 10_000 }).toBe(true)

const wrapperOf = (script) => `
  process.on("SIGTERM", () => {})
  require("child_process").spawn(process.execPath, ["-e", ${JSON.stringify(script)}], { stdio: "inherit" })`
const STUBBORN = `process.on("SIGTERM", () => {}); console.log(process.pid); ${IDLE}`

it("lines go both ways, and closing stdin is enough for a polite process", async () => {
  const child = await start("process.stdin.pipe(process.stdout)")
  child.write("not JSON")
  child.write('{"a":1}')
  expect(await child.close()).toEqual({ code: 0, signal: null, wasClosed: true, stderr: "" })
  expect(exitError("fake", await child.exited).message).toBe("The connection to fake was closed by the app.")
  child.write("after the end")
  expect(child.lines).toEqual(["not JSON", '{"a":1}'])
})

it("close kills a wrapper and its child, though both ignore SIGTERM", async () => {
  const child = await start(wrapperOf(STUBBORN))
  const grandchild = await child.firstLine()
  const exit = await child.close()
  if (hasSignals) expect(exit.signal).toBe("SIGKILL")
  await expectGone(grandchild)
})

it("a wrapper that is killed takes its child with it", async () => {
  const child = await start(wrapperOf(STUBBORN))
  const grandchild = await child.firstLine()
  process.kill(child.pid, "SIGKILL")
  expect(exitError("fake", await child.exited).message).toBe(
    hasSignals ? "fake was killed by SIGKILL." : "fake exited with code 1.",
  )
  await expectGone(grandchild)
})

it("an exit is seen even if a process outside the group holds the pipes", async () => {
  const child = await start(`
    const held = require("child_process").spawn(process.execPath, ["-e", "${IDLE}"], { stdio: "inherit", detached: true })
    console.log(held.pid)
    process.exit(4)`)
  expect((await child.exited).code).toBe(4)
  // On Windows it is found, and ended.
  if (!isWindows) process.kill(Number(child.lines[0]))
})

it.each([
  ["exits without closing", "process.exit(0)"],
  ["is killed", 'process.kill(process.pid, "SIGKILL")'],
])("an app that %s leaves no process", async (_, end) => {
  const app = `
    import { spawnPiped } from ${JSON.stringify(new URL("../../src/live/process.ts", import.meta.url))}
    const { pid } = await spawnPiped("fake", { bin: process.execPath, args: ["-e", "${IDLE}"] }, 100, {})
    process.stdout.write(pid + "\\n", () => ${end})`
  const ran = promisify(execFile)(process.execPath, ["--import=tsx", "--input-type=module", "-e", app])
  const { stdout } = await ran.catch((killed) => killed)
  expect(stdout).toMatch(/^\d+\n$/)
  await expectGone(stdout.trim())
})

it("a flood on stderr stalls nothing, and its tail is kept", async () => {
  const child = await start(`
    process.stderr.write("x".repeat(30e6) + "the end", () => console.log("still here"))
    process.exitCode = 3`)
  const exit = await child.exited
  expect(child.lines).toEqual(["still here"])
  expect(exit.stderr).toBe("the end".padStart(4096, "x"))
  expect(exitError("fake", exit).message).toMatch(/^fake exited with code 3\. Its stderr ends:\nx+the end$/)
})

it("a character split across chunks, a 20 MB line and a last line with no end all arrive", async () => {
  const child = await start(`
    const bytes = Buffer.from("é🙂\\n")
    process.stdout.write(bytes.subarray(0, 4))
    setTimeout(() => {
      process.stdout.write(bytes.subarray(4))
      process.stdout.write("y".repeat(20e6) + "\\nlast")
    }, 50)`)
  await child.exited
  expect(child.lines.map((line) => (line.length > 99 ? line.length : line))).toEqual(["é🙂", 20e6, "last"])
})

it("a line past the limit is skipped", async () => {
  const child = await start('console.log("y".repeat(1e6) + "\\nnext")', { lineBytes: 1000 })
  await child.exited
  expect(child.lines).toEqual(["too long", "next"])
})

it("secrets in stderr are masked, also one that the tail cuts in two", async () => {
  const env = { FAKE_API_KEY: "q".repeat(300) }
  const child = await start("console.error(`${process.env.FAKE_API_KEY} `.repeat(99) + 'Bearer abcd1234efgh')", { env })
  expect((await child.exited).stderr).toMatch(/^(\[masked\] )+Bearer \[masked\]$/)
})

it("a relative binary is found from this process's folder, not from `cwd`", async () => {
  const child = await start("console.log(process.cwd())", { bin: relative(".", process.execPath), cwd: dirname(HERE) })
  expect(await child.firstLine()).toBe(dirname(HERE))
})

it.each([
  [{ bin: "no-such-provider" }, /no-such-provider was not found\. Install it/],
  [{ bin: "no-such-provider", binSetting: "--bin" }, /give its path as --bin\.$/],
  [{ bin: HERE }, /is not an executable file/],
  [{ cwd: `${HERE}.missing` }, /the folder .* does not exist/],
  [{ cwd: HERE }, /the folder .* does not exist/],
])("what cannot start says why: %#", async (options, message) => {
  const error = await start("", options).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(ProviderUnavailable)
  expect(error.message).toMatch(message)
})
