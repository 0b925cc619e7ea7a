import { execFileSync } from "node:child_process"
import { expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { ask, hint, ids, register, report, run, setup, signalAdapter, tokens, total, working } from "./harness.ts"

test("each frame is tagged with its owner", () => {
  const { push } = working()
  expect([[], run("root"), ask("a", "r1"), ask("stranger", "r2")].map((frame) => push(frame))).toEqual([
    { owner: "connection", subagentId: null, rootId: null, isRequest: false },
    { owner: "root", subagentId: null, rootId: "root", isRequest: false },
    { owner: "child", subagentId: "a", rootId: "root", isRequest: true },
    { owner: "foreign", subagentId: null, rootId: null, isRequest: true },
  ])
})

test("a frame may be text, bytes or a value", () => {
  const { push, rollcall } = setup()
  const bytes = (id) => new TextEncoder().encode(JSON.stringify(register(id)))
  push(JSON.stringify(register("a")), bytes("é"), bytes("c").buffer, register("d"))
  expect(ids(rollcall.list())).toEqual(["a", "é", "c", "d"])
})

test("a torn line is reported with its number, and a blank one passes", () => {
  const { connection, diagnostics } = setup()
  connection.push('{"type":', 41)
  connection.push("  ")
  expect(diagnostics).toMatchObject([{ code: "invalid_json", provider: "test", line: 41 }])
})

test("forEach's index is not taken for a line", () => {
  const { rollcall, diagnostics } = setup()
  const frames = ["{", register("a"), "}"]
  frames.forEach(rollcall.attach(signalAdapter()).push)
  expect([diagnostics.map(({ line }) => line), ids(rollcall.list())]).toEqual([[1, 3], ["a"]])
})

test("a frame after the end changes nothing, and says so", () => {
  const { push, connection, news, codes } = working()
  connection.end()
  connection.end("process_exited")
  push(run("a", "t2"))
  expect([news(), codes()]).toEqual([["ended a unknown"], ["connection_ended"]])
})

test("an unknown cause of an end is refused", () => {
  const { connection, get } = working()
  expect(() => connection.end("process_exited", "gone")).toThrow("{ detail, exit }")
  expect(() => connection.end(137)).toThrow(/process_exited.*137/)
  expect(get("a").status).toBe("running")
})

const saying = (signal) => () => ({ threadId: "a", signals: [report("a"), signal] })

test.each([
  ["an exception", () => JSON.parse("{")],
  ["nothing", () => undefined],
  ["a promise", async () => ({ threadId: null, signals: [] })],
  ["no signals", () => ({ threadId: "a" })],
  ["a null signal", saying(null)],
  ["an unknown signal", saying({ type: "constructor", id: "a" })],
  ["a number as an id", saying(register(7))],
  ["no parent", saying(register("b", null))],
  ["a null run", saying(report("a", "failed", { run: null }))],
  ["an unknown status", saying(report("a", "done"))],
  ["an unknown hint", saying(hint("a", "hunch", "failed"))],
  ["an object as a result", saying(report("a", "completed", { result: {} }))],
  ["tokens that are no count", saying(total("a", tokens(NaN)))],
])("an adapter that gives %s costs that frame alone", (_, translate) => {
  const { push, rollcall, diagnostics, news } = working()
  const broken = rollcall.attach({ name: "test", detect: () => false, open: () => ({ translate }) })
  expect(broken.push({}).owner).toBe("connection")
  expect(diagnostics).toMatchObject([{ code: "adapter_failed", line: 1 }])
  push(report("a", "failed"))
  expect(news()).toEqual(["ended a failed"])
})

test("a grace that is under way keeps no process alive, however long it is", () => {
  const source = (path) => JSON.stringify(new URL(path, import.meta.url).href)
  const program = `
    import { createRollcall } from ${source("../src/index.ts")}
    import { idle, register, root, run, signalAdapter } from ${source("./harness.ts")}
    process.on("warning", ({ name }) => name === "TimeoutOverflowWarning" && console.log(name))
    const rollcall = createRollcall({ limits: { graceMs: 2 ** 40 } })
    rollcall.attach(signalAdapter()).push([root(), register("a"), run("a"), idle("a")])
    rollcall.settled("root")
    process.on("exit", () => console.log(rollcall.get("a").status))`
  const options = { encoding: "utf8", timeout: 50_000 }
  expect(execFileSync(process.execPath, ["--import=tsx", "--input-type=module", "-e", program], options)).toBe(
    "running\n",
  )
})

test("only the connection that showed a child is asked for its details", () => {
  const rollcall = createRollcall()
  const described = []
  const attach = (name) => {
    const control = () => ({ stop: async () => {}, describe: async ({ id }) => described.push([name, id]) })
    return rollcall.attach({ ...signalAdapter(), control }, { request: async () => {} })
  }
  const [, second] = ["first", "second", "third"].map(attach)
  second.push([{ type: "root", id: "root" }, register("a")])
  expect(described).toEqual([["second", "a"]])
})

test("no diagnostic, error or reason quotes a secret of the connection's environment", async () => {
  const secret = "correct-horse-battery"
  const leak = () => {
    throw new Error(`It was ${secret}.`)
  }
  const rollcall = createRollcall({ limits: { stopOneMs: 3 } })
  const told = []
  rollcall.onDiagnostic(({ message }) => told.push(message))
  const adapter = { ...signalAdapter(), control: () => ({ stop: leak, describe: leak }) }
  const connection = rollcall.attach(adapter, { request: async () => {}, env: { SOME_TOKEN: secret } })
  connection.push([{ type: "root", id: "root" }, register("a"), register("b")])
  connection.push(`${secret} is no JSON`)
  connection.push({ type: secret, id: "a" })
  const { unconfirmed } = await rollcall.stop("a")
  connection.end("process_exited", { detail: `It was ${secret}.` })
  expect([told.length, unconfirmed[0].reason, rollcall.get("b").error]).toEqual([
    4,
    "It was [masked].",
    "It was [masked].",
  ])
  expect(told.join()).not.toContain("correct")
})
