import { once } from "node:events"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { buffer } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { afterAll, expect, test } from "vitest"
import { codex, jsonl, linesOf, rollcall, start } from "./support.ts"
import { hasSignals } from "../../../checks/systems.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
afterAll(() => rmSync(folder, { recursive: true }))
let files = 0
const newPath = (extension = "jsonl") => join(folder, `${++files}.${extension}`)

const ECHO = "process.stdin.pipe(process.stdout);"
const recording = (path, script, ...more) => ["record", "-o", path, "--", process.execPath, "-e", script, ...more]
const entriesIn = (path) => linesOf(readFileSync(path, "utf8")).map((line) => JSON.parse(line))

test("bytes pass unchanged both ways, and a reader that waits holds the writer back", async () => {
  const line = Buffer.concat([Buffer.from(`{ "a": 1.0 }\r\n\n${"é ".repeat(20_000)}`), Buffer.from([0xff, 0, 10])])
  const input = Buffer.concat([...Array(100).fill(line), Buffer.from("no line end")])
  const path = newPath()
  const child = start(recording(path, ECHO))
  child.stdin.end(input)
  await once(child.stdout, "readable")
  await sleep(300)
  expect(child.stdin.writableFinished).toBe(false)
  const [output] = await Promise.all([buffer(child.stdout), once(child, "close")])
  expect(output.equals(input)).toBe(true)
  expect(entriesIn(path).slice(-2)).toMatchObject([{ rollcall: "inbound", text: "no line end" }, { rollcall: "end" }])
})

test("arguments, stderr and the exit code pass; the key is masked; the exit ends children", async () => {
  const [path, key] = [newPath(), "planted-0123456789"]
  const input = jsonl([codex.root(), codex.spawn("root", "a"), codex.say("a", key)])
  const script = `${ECHO} console.error(process.argv.slice(1).join()); process.exitCode = 7`
  const args = recording(path, script, "--", "--help", "-o", "--version", "a=b")
  const outcome = await rollcall(args, { input, env: { MY_KEY: key } })
  expect(outcome).toEqual({ code: 7, stdout: input, stderr: "--help,-o,--version,a=b\n" })
  expect(readFileSync(path, "utf8")).not.toContain(key)
  const { stdout } = await rollcall(["replay", path, "--json", "--keep-open"])
  expect(JSON.parse(stdout).subagents).toMatchObject([{ id: "a", status: "interrupted", cause: "process_exited" }])
})

test.runIf(hasSignals).each([
  ["SIGTERM", "", [null, "SIGTERM"]],
  ["SIGINT", "process.on('SIGINT', () => process.exit(5));", [5, null]],
])("%s reaches the provider, whose end is the command's", async (signal, handler, exit) => {
  const path = newPath()
  const child = start(recording(path, `${handler} ${ECHO} console.log("{}")`))
  await once(child.stdout, "data")
  child.kill(signal)
  expect(await once(child, "close")).toEqual(exit)
  expect(entriesIn(path).at(-1).exit).toEqual({ code: exit[0], signal: exit[1], wasClosed: true })
})

test("a file that exists is kept: record goes on without it, and run does not begin", async () => {
  const path = newPath()
  writeFileSync(path, "precious")
  const stderr = `rollcall: Cannot record to ${path}: file already exists. Pass --overwrite to replace it.\n`
  expect(await rollcall(recording(path, ECHO), { input: "{}\n" })).toEqual({ code: 0, stdout: "{}\n", stderr })
  expect(await rollcall(["run", "codex", "Go", "--record", path])).toEqual({ code: 1, stdout: "", stderr })
  expect(readFileSync(path, "utf8")).toBe("precious")
})

test.each([
  [["record", "--", "x"], 2, /Name the file/],
  [["record", "-o", newPath()], 2, /provider's command/],
  [["record", "-o", newPath(), "--", join(folder, "missing")], 127, /Could not start .*no such file/],
  [["replay", "--adapter", newPath("js")], 1, /no such file/],
])("%j is refused", async (args, code, message) => {
  expect(await rollcall(args)).toEqual({ code, stdout: "", stderr: expect.stringMatching(message) })
})

test("replay loads an outside adapter, and goes on where it throws", async () => {
  const [path, empty] = [newPath("mjs"), newPath("mjs")]
  writeFileSync(empty, "export const mine = {}")
  writeFileSync(
    path,
    `export const mine = { name: "mine", detect: (frame) => frame.say.length > 0,
      open: () => ({ translate: ({ say }) => ({ threadId: null, signals: say }) }) }`,
  )
  const say = [
    { type: "root", id: "r" },
    { type: "register", id: "a", parentId: "r" },
  ]
  const { code, stdout, stderr } = await rollcall(["replay", "--adapter", path, "--json"], {
    input: jsonl([{}, { say }]),
  })
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^stdin:1: The mine adapter failed/)])
  expect(JSON.parse(stdout).subagents).toMatchObject([{ id: "a", provider: "mine" }])
  expect((await rollcall(["replay", "--adapter", empty])).stderr).toMatch(/exports no adapter/)
})

test("--blank-prose warns of a wire that no adapter knows, and of no other", async () => {
  const blanking = (input) => rollcall(recording(newPath(), ECHO).toSpliced(1, 0, "--blank-prose"), { input })
  const input = jsonl([{ ev: "spawn", agent: "a1" }])
  const stderr = expect.stringMatching(/^rollcall: No built-in adapter knows this wire.*\n$/)
  expect(await blanking(input)).toEqual({ code: 0, stdout: input, stderr })
  expect((await blanking(input + jsonl([codex.root()]))).stderr).toBe("")
})

test("messages behind Content-Length headers pass unchanged, and are recorded one a line", async () => {
  const path = newPath()
  const input = 'Content-Length: 10\r\n\r\n{"a":"é"}Content-Length: 9\r\n\r\n{"b":\n 2}Content-Length: 9\r\n\r\n{"c"'
  expect(await rollcall(recording(path, ECHO), { input })).toEqual({ code: 0, stdout: input, stderr: "" })
  for (const direction of ["inbound", "outbound"]) {
    expect(entriesIn(path).filter(({ rollcall }) => rollcall === direction)).toMatchObject([
      { frame: { a: "é" } },
      { frame: { b: 2 } },
      { text: expect.stringContaining("torn") },
    ])
  }
})
