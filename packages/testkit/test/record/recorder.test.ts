import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall, manualClock, replay } from "@agent-rollcall/core"
import { afterAll, describe, expect, test, vi } from "vitest"
import { createRecorder } from "../../src/record/recorder.ts"

const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
afterAll(() => rmSync(folder, { recursive: true }))
let files = 0
const newPath = () => join(folder, `${++files}.jsonl`)

/** Its frames hold their own signals, and no time. */
const toy = {
  name: "toy",
  detect: (frame) => "say" in frame,
  open: () => ({ translate: ({ say = [] }) => ({ threadId: null, signals: say }) }),
}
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

function written(frames, env = {}, options = {}) {
  const path = newPath()
  const record = createRecorder(path, options)
  const connection = createRollcall().attach(toy, { record, env })
  for (const frame of frames) connection.push(frame)
  record.close()
  const lines = readFileSync(path, "utf8").trim().split("\n").slice(2)
  return lines.map((line) => JSON.parse(line)).map(({ frame, text }) => frame ?? text)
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
  expect(statSync(path).mode & 0o077).toBe(0)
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
  const taken = newPath()
  writeFileSync(taken, "precious")
  const cases = [
    [taken, "file already exists"],
    [join(folder, "missing", "file"), "no such file"],
    ...(existsSync("/dev/full") ? [["/dev/full", "no space left"]] : []),
  ]
  test.each(cases)("%s", (path, reason) => {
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
    [{ path: "/home/ada/.x/-home-ada-app /home/adam" }, { path: "~/.x/~-app /home/adam" }],
  ])("%j", (frame, expected) => expect(written([frame], env)).toEqual([expected]))

  test("ids, kinds and usage stay", () => {
    const frame = { id: "task-0123456789abcdefgh", status: "completed", inputTokens: 12345678, agentPath: "/root/a" }
    expect(written([frame], { ...env, HOME: "/root" })).toEqual([frame])
  })

  test("it can be turned off", () => expect(written([{ KEY }], env, { mask: false })).toEqual([{ KEY }]))

  test.each([KEY, `sk-${"Zq7".repeat(9)}`])("of %s in deltas, at most five characters show", (secret) => {
    const text = `The key is ${secret}, it says.`
    for (let size = 1; size < text.length; size++) {
      const pieces = text.match(new RegExp(`.{1,${size}}`, "g"))
      const delta = (itemId, delta) => ({ method: "item/delta", params: { itemId, delta } })
      const frames = written(
        pieces.flatMap((piece) => [delta("a", piece), delta("b", "other")]),
        env,
      )
      const joined = frames.flatMap(({ params }) => (params.itemId === "a" ? params.delta : [])).join("")
      expect(joined).toMatch(/^The key is .{0,5}?(\[masked-\d\])+, it says\.$/)
    }
  })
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
