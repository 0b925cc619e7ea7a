import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { describe, expect, test, vi } from "vitest"
import { createRecorder } from "../../src/record/recorder.ts"
import { newPath, toy, written } from "./recording.ts"
import { isWindows } from "../../../../checks/systems.ts"

const spawn = (id, parentId) => ({
  say: [
    { type: "register", id, parentId },
    { type: "active", id },
  ],
})

async function replayed(text, options = {}) {
  const rollcall = createRollcall()
  const diagnostics = []
  rollcall.onDiagnostic(({ code, line }) => diagnostics.push([code, line]))
  await replay(rollcall, text, { adapters: [toy], ...options })
  return { subagents: rollcall.list(), diagnostics }
}

test("two connections replay as they ran: names, times, graces and ends", async () => {
  const [path, clock] = [newPath(), manualClock(1000)]
  const [rollcall, record] = [createRollcall({ clock }), createRecorder(path, { clock })]
  const [one, two] = [rollcall.attach(toy, { record }), rollcall.attach(toy, { record, prefix: "b:", rootId: "chat" })]
  one.declareRoot("r", "mine")
  two.declareRoot("r")
  one.push(spawn("idle", "r"))
  two.push(JSON.stringify(spawn("open", "r")))
  clock.advance(10)
  one.push(Buffer.from(JSON.stringify(spawn("dies", "r"))))
  one.signal([{ type: "describe", id: "dies", name: "Read back" }])
  one.push({ say: [{ type: "hint", id: "idle", source: "idle", status: "completed" }] })
  one.push("Warning: not JSON")
  clock.advance(5000)
  one.end("process_exited", { detail: "It was killed." })

  // The recorder is still open, as after a crash of the app.
  const { subagents, diagnostics } = await replayed(readFileSync(path), { keepOpen: true })
  expect(subagents).toEqual(rollcall.list())
  expect(subagents.map(({ id, status, startedAt }) => [id, status, startedAt])).toEqual([
    ["idle", "completed", 1000],
    ["b:open", "running", 1000],
    ["dies", "interrupted", 1010],
  ])
  expect(diagnostics).toEqual([["invalid_json", 11]])
  expect(readFileSync(path, "utf8")).toMatch(/^\{"rollcall":"recording","version":1,"provider":"toy"\}\n/)
  // Windows has access lists in place of modes.
  if (!isWindows) expect(statSync(path).mode & 0o077).toBe(0)
  record.close()
})

test("a newer format and an unknown provider are refused by name", async () => {
  await expect(replayed('{"rollcall":"recording","version":2}')).rejects.toThrow(/format version 2.*up to 1/)
  await expect(replayed('{"rollcall":"recording","version":1,"provider":"other"}')).rejects.toThrow(/of other/)
})

test("a damaged entry is a diagnostic", async () => {
  const entries = ["inbound", "root", "signals", "end", "what"].map((rollcall) => ({ rollcall }))
  const lines = [
    { rollcall: "recording", version: 1, provider: "toy" },
    ...entries,
    { rollcall: "signals", signals: [7] },
  ]
  const { diagnostics } = await replayed(lines.map((line) => JSON.stringify(line)).join("\n"))
  expect(diagnostics).toEqual([2, 3, 4, 5, 6, 7].map((line) => ["invalid_frame", line]))
})

describe("a recorder that cannot write says so once, and the frames still count", () => {
  const cases = [
    ["file already exists", (taken) => taken],
    ["no such file", () => join(newPath(), "file")],
    ...(existsSync("/dev/full") ? [["no space left", () => "/dev/full"]] : []),
  ]
  test.each(cases)("%s", (reason, pathBeside) => {
    const taken = newPath()
    writeFileSync(taken, "precious")
    const path = pathBeside(taken)
    const [rollcall, onError] = [createRollcall(), vi.fn()]
    const record = createRecorder(path, { onError, overwrite: path === "/dev/full" })
    const connection = rollcall.attach(toy, { record })
    connection.declareRoot("r")
    connection.push(spawn("a", "r"))
    expect(onError.mock.calls).toEqual([[record.error]])
    expect(record.error.message).toContain(reason)
    expect(rollcall.get("a").status).toBe("running")
    expect(readFileSync(taken, "utf8")).toBe("precious")
  })
})

test("a tap that throws gives one diagnostic", () => {
  const [rollcall, onDiagnostic] = [createRollcall(), vi.fn()]
  rollcall.onDiagnostic(onDiagnostic)
  const connection = rollcall.attach(toy, { record: { open: () => () => JSON.parse("{") } })
  connection.declareRoot("r")
  connection.push(spawn("a", "r"))
  expect(onDiagnostic.mock.calls).toMatchObject([[{ code: "listener_failed" }]])
  expect(rollcall.list()).toHaveLength(1)
})

describe("masking", () => {
  const KEY = 'zq81"Lm\\x/07-planted'
  const env = { MY_KEY: KEY, MAX_TOKENS: "12345678", PASSWORD: "completed", HOME: "/home/ada" }

  test.each([
    [{ text: `is ${KEY}.` }, { text: "is [masked-1]." }],
    [{ text: JSON.stringify({ a: KEY }) }, { text: '{"a":"[masked-1]"}' }],
    [`not JSON: ${KEY}`, "not JSON: [masked-1]"],
    [{ [KEY]: 1 }, { "[masked-1]": 1 }],
    [{ accessToken: "abc" }, { accessToken: "[masked-1]" }],
    [{ env: [{ name: "X_KEY", value: "abc" }] }, { env: [{ name: "X_KEY", value: "[masked-1]" }] }],
    [{ text: "A=1\nOTHER_TOKEN=abcdefgh12\n" }, { text: "A=1\nOTHER_TOKEN=[masked-1]\n" }],
    [{ text: "postgres://me:hunter2@db/x" }, { text: "postgres://me:[masked-1]@db/x" }],
    [{ ids: [1, 2, 1].map((n) => `sk-${"a".repeat(20)}${n}`) }, { ids: ["[masked-1]", "[masked-2]", "[masked-1]"] }],
    [{ credentials: { type: "a", value: "abc" } }, { credentials: { type: "a", value: "[masked-1]" } }],
    [{ args: ["--api-key", "abc", "-v"] }, { args: ["--api-key", "[masked-1]", "-v"] }],
    [{ headers: [["Authorization", "abc"]] }, { headers: [["Authorization", "[masked-1]"]] }],
    [{ arguments: '{"password":"abc","n":1}' }, { arguments: '{"password":"[masked-1]","n":1}' }],
    ['{"params":{"apiKey":"abc","b', '{"params":{"apiKey":"[masked-1]","b'],
    [{ text: `so far ${KEY.slice(0, 6)}` }, { text: "so far [masked-1]" }],
    [{ path: "/home/ada/.x/-home-ada-app /home/adam" }, { path: "~/.x/~-app /home/adam" }],
  ])("%j", (frame, expected) => expect(written([frame], env)).toEqual([expected]))

  test("ids, kinds and usage stay", () => {
    const frame = { id: "task-0123456789abcdefgh", status: "completed", inputTokens: 12345678, agentPath: "/root/a" }
    expect(written([frame], { ...env, HOME: "/root" })).toEqual([frame])
  })

  test("the value of a secret field is masked in later text, unless it is an id", () => {
    const [id, token] = ["toolu_0123456789abcdef", "0123456789-abcdefgh"]
    expect(written([{ id }, { progressToken: id, token }, { id, text: `It is ${token}.` }])).toEqual([
      { id },
      { progressToken: "[masked-1]", token: "[masked-2]" },
      { id, text: "It is [masked-2]." },
    ])
  })

  test("a private key is masked line by line, in a list or on stdout", () => {
    const lines = ["+-----BEGIN EC PRIVATE KEY-----", "+MHcCAQEE", "+-----END EC PRIVATE KEY-----", "+after"]
    const expected = ["+[masked-1]", "[masked-2]", "[masked-3]", "+after"]
    expect(written([{ lines }, ...lines])).toEqual([{ lines: expected }, ...expected])
  })

  test.each([
    [["{", '  "password":', '    "«1»",', '  "user": "me"', "}"]],
    [["db:", "  password: |", "    «1»", "      «2»", "    «3»", "  user: me", "  notes: |", "    plain"]],
    [["+token: >- # a note", "+  «1»", "+", "+  «2»", "+user: me"]],
  ])("a value is masked on the lines after its name, in a list or on stdout: %j", (marked) => {
    const fill = (value) => marked.map((line) => line.replace(/«(\d)»/, value))
    const [lines, expected] = [fill("abc$1"), fill("[masked-$1]")]
    expect(written([{ lines }, ...lines])).toEqual([{ lines: expected }, ...expected])
  })

  test("it can be turned off", () => expect(written([{ KEY }], env, { mask: false })).toEqual([{ KEY }]))
})

test("blanking takes out prose in any field, and keeps the structure", () => {
  const kept = { type: "note", thread_id: "t1", tokens: 7, empty: "" }
  const frame = { ...kept, novel: "word", status: "It went well.", changes: { "src/plan.md": ["x"] } }
  expect(written([frame], {}, { blankProse: true })).toEqual([
    { ...kept, novel: "[blanked]", status: "[blanked]", changes: { "[blanked]1": ["[blanked]"] } },
  ])
})

test.each(["DB_PASS", "ACME_PAT", "MYSQL_PWD"])("%s is a secret in the environment, in text and as a field", (name) => {
  const frame = { a: "from-the-env", b: `${name}=from-the-text`, [name]: "from-a-field" }
  expect(JSON.stringify(written([frame], { [name]: "from-the-env" }))).not.toContain("from-")
})

test.each(["PATH", "NODE_PATH", "PROXY_BYPASS", "COMPAT", "PASSES", "PWD", "OLDPWD"])("%s is no secret", (name) => {
  const frame = { a: `${name}=/opt/plain/bin`, [name]: "/opt/plain/bin" }
  expect(written([frame], { [name]: "/opt/plain/bin" })).toEqual([frame])
})
