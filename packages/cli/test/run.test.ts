import { once } from "node:events"
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { afterAll, expect, onTestFinished, test, vi } from "vitest"
import { linesOf, rollcall, start } from "./support.ts"
import { hasSignals } from "../../../checks/systems.ts"

const PATIENCE = { timeout: 20_000 }

/** Each provider holds a connection to it for as long as it lives. */
const lifelines = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1")
await once(lifelines, "listening")
afterAll(() => void lifelines.close())
const livingProviders = promisify(lifelines.getConnections.bind(lifelines))

function run(args, env = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "rollcall-run-")))
  const PID_FILE = join(folder, "pid")
  const all = ["run", "claude", ...args, "--bin", "packages/cli/test/fake-claude.mjs", "--cwd", folder]
  const child = start(all, {
    PATH: process.env.PATH,
    PID_FILE,
    LIFELINE_PORT: Object(lifelines.address()).port,
    ...env,
  })
  onTestFinished(() => {
    child.kill()
    rmSync(folder, { recursive: true })
  })
  const output = { stdout: "", stderr: "" }
  for (const name of Object.keys(output)) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text))
  return {
    child,
    folder,
    started: () => vi.waitUntil(() => existsSync(PID_FILE), PATIENCE),
    printed: (text) => vi.waitUntil(() => output.stdout.includes(text), PATIENCE),
    warned: (text) => vi.waitUntil(() => output.stderr.includes(text), PATIENCE),
    /** However it ends, no provider is left. */
    ended: once(child, "close").then(async ([code]) => {
      await vi.waitUntil(async () => (await livingProviders()) === 0, PATIENCE)
      return { code, ...output }
    }),
  }
}

test("prints plain lines, stays until the tree has settled, then gives the answer", async () => {
  const stdout = "● scout  running\n✓ scout  completed  Found it.\n\nThe answer.\nIts second line.\n"
  expect(await run(["background"]).ended).toEqual({ code: 0, stdout, stderr: "" })
})

test("with --sort, a pipe gets the sorted tree before the answer", async () => {
  const { stdout } = await run(["background", "--sort", "time", "--flat"]).ended
  expect(stdout).toMatch(/Found it\.\n\nbackground\nclaude .*\n✓ scout +completed .* tok [^]*\n\nThe answer\./)
})

test("--json and --events keep stdout for JSON", async () => {
  const [json, events] = await Promise.all(["--json", "--events"].map((flag) => run(["background", flag]).ended))
  expect(JSON.parse(json.stdout)).toEqual({
    subagents: [expect.objectContaining({ id: "a", status: "completed" })],
    roots: [expect.objectContaining({ provider: "claude", title: "background", state: "idle", subagentCount: 1 })],
    tasks: [],
  })
  expect(linesOf(events.stdout).map((line) => JSON.parse(line).type)).toEqual(["started", "ended"])
  expect(json.stderr).toBe("The answer.\nIts second line.\n")
})

test.each([
  [
    ["--max-tokens", "1000000"],
    /^rollcall: The run passed --max-tokens 1000000 by at least 200008: it spent at least 1200008 tokens\.$/,
  ],
  [
    ["--max-usd", "1.5"],
    /^rollcall: The run passed --max-usd 1\.5 by at least \$2\.10\d*: it spent at least \$3\.60\d*, by estimate\.$/,
  ],
])("%j stops the whole tree, and says by how much it was passed", async (cap, message) => {
  const { code, stdout, stderr } = await run(["spend", "--json", ...cap], { MODEL: "claude-sonnet-4-5" }).ended
  expect([code, linesOf(stderr)]).toEqual([
    1,
    [`rollcall: The run has spent more than ${cap.join(" ")} allows. Stopping.`, expect.stringMatching(message)],
  ])
  const stopped = { status: "interrupted", stoppedBy: "guard" }
  expect(JSON.parse(stdout).subagents).toMatchObject([
    { id: "b", ...stopped },
    { id: "a", ...stopped },
  ])
})

test("a run within its caps ends as any other", async () => {
  const { code, stderr } = await run(["background", "--max-tokens", "1000", "--max-usd", ".5"]).ended
  expect([code, stderr]).toEqual([0, ""])
})

test("a bill that passes the cap with the last turn fails the run, after its answer", async () => {
  const { code, stdout, stderr } = await run(["bill", "--max-usd", "1"]).ended
  expect([code, stdout]).toEqual([1, "Done.\n"])
  expect(linesOf(stderr).at(-1)).toBe(
    "rollcall: The run passed --max-usd 1 by at least $0.25: it spent at least $1.25.",
  )
})

test.runIf(hasSignals)("a dollar cap says once, while the run goes on, that a model has no price", async () => {
  const { child, warned, ended } = run(["spend", "--max-usd", "0.01"], { MODEL: "house\x1b[2J-model" })
  await warned("no price")
  child.kill("SIGINT")
  expect(await ended).toMatchObject({
    code: 130,
    stderr: expect.stringMatching(/^rollcall: There is no price for house-model, so --max-usd .* --prices FILE\.\n$/),
  })
})

test("a background shell gets its lines", async () => {
  expect((await run(["shell"]).ended).stdout).toBe(
    "● shell: make watch  running\n✓ shell: make watch  completed\n\nDone.\n",
  )
})

test("the model, the folder and the environment reach the provider", async () => {
  const { ended, folder } = run(["settings", "--model", "small"], { PASSED: "on" })
  expect((await ended).stdout).toBe(`--model=small ${folder} on\n`)
})

test("with no terminal, an approval is declined with a note that names the child", async () => {
  const { code, stdout, stderr } = await run(["approval"]).ended
  expect([code, linesOf(stdout).at(-1)]).toEqual([0, "The answer was deny."])
  expect(stderr).toMatch(/^Declined a request from a, as there is no terminal to ask on: .*make clean\n$/)
})

test("a failed turn is one message", async () => {
  const stderr = "rollcall: The turn failed: The model refused.\n"
  expect(await run(["fail"]).ended).toEqual({ code: 1, stdout: "", stderr })
})

test("a provider that dies under a child is one message, with the end of its stderr", async () => {
  const { code, stdout, stderr } = await run(["die"]).ended
  expect([code, stdout]).toEqual([1, expect.stringContaining("■ a  interrupted*  its agent exited")])
  expect(stderr).toMatch(/^rollcall: claude exited with code 7\. .* out of memory\n$/)
})

test.runIf(hasSignals).each(["SIGINT", "SIGTERM", "SIGHUP"])("%s is Stop", async (signal) => {
  const { child, printed, ended } = run(["hang"])
  await printed("b  running")
  child.kill(signal)
  const { code, stdout, stderr } = await ended
  expect([code, linesOf(stdout).at(-1), stderr]).toEqual([130, "Stopped. Confirmed by claude (the root), a, b.", ""])
  expect(stdout).toMatch(/b  interrupted  stopped on request\n/)
})

test.runIf(hasSignals)("Stop names who did not confirm, and --json still gives the final state", async () => {
  const { child, started, ended } = run(["stubborn", "--json"])
  await started()
  child.kill("SIGINT")
  const { code, stdout, stderr } = await ended
  expect([code, JSON.parse(stdout).subagents.map(({ cause }) => cause)]).toEqual([
    130,
    ["reported", "stop_unconfirmed"],
  ])
  expect(stderr).toBe("Stopped. Confirmed by claude (the root), a.\nNot confirmed by deaf: It did not end in time.\n")
})

test.runIf(hasSignals)("a second Ctrl-C does not wait", async () => {
  const { child, printed, ended } = run(["stubborn"])
  await printed("deaf  running")
  child.kill("SIGINT")
  await printed("a  interrupted")
  await sleep(300)
  child.kill("SIGINT")
  const { code, stdout, stderr } = await ended
  expect([code, stderr]).toEqual([130, "Not waiting any longer: ending claude.\n"])
  expect(stdout).toContain("Not confirmed by deaf: Its connection was lost.")
})

test.runIf(hasSignals)("Ctrl-C ends a provider that never answered", async () => {
  const { child, started, ended } = run(["hang"], { MUTE: "1" })
  await started()
  child.kill("SIGINT")
  expect(await ended).toEqual({ code: 130, stdout: "", stderr: "" })
})

test("a closed pipe ends the run quietly", async () => {
  const { child, printed, ended } = run(["chatter"])
  await printed("running")
  child.stdout.destroy()
  expect(await ended).toMatchObject({ code: 0, stderr: "" })
})

test.each([
  [["run"], 2, /Name the provider/],
  [["run", "pi", "hi"], 2, /Name the provider/],
  [["run", "codex", " "], 2, /Give a prompt/],
  [["run", "codex", "two", "words"], 2, /in quotes/],
  [["run", "codex", "hi", "--json", "--events"], 2, /Choose one/],
  ...["-1", "1.5", "many", "1e400"].map((cap) => [
    ["run", "codex", "hi", "--max-tokens", cap],
    2,
    /--max-tokens takes a whole number/,
  ]),
  ...["-0.5", "$5", "1,50", "NaN", "1e400"].map((cap) => [
    ["run", "codex", "hi", "--max-usd", cap],
    2,
    /--max-usd takes a number/,
  ]),
  [["run", "codex", "hi", "--no-transcripts"], 2, /--no-transcripts needs --db/],
  [["run", "codex", "hi", "--bin", "no-such-codex"], 1, /no-such-codex was not found.* as --bin\.$/],
  [["run", "claude", "hi", "--bin", "no-such-claude"], 1, /no-such-claude was not found/],
])("%j is refused in one line", async (args, exitCode, message) => {
  const { code, stdout, stderr } = await rollcall(args)
  expect([code, stdout, linesOf(stderr)]).toEqual([exitCode, "", [expect.stringMatching(message)]])
})
