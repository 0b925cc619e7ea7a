import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join as joinPath } from "node:path"
import { text } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { WebSocket } from "ws"
import { ClientStrayed, fakeProvider } from "../../src/fake/provider.ts"
import { hasSignals, isWindows } from "../../../../checks/systems.ts"

const sent = (frame) => ({ rollcall: "outbound", frame })
const got = (frame) => ({ rollcall: "inbound", frame })
const jsonl = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join("")

async function serve(entries, options) {
  const fake = await fakeProvider({ text: jsonl([{ rollcall: "recording", version: 1 }, ...entries]) }, options)
  onTestFinished(() => fake.close().catch(() => {}))
  return fake
}

async function join({ url }) {
  const socket = new WebSocket(url)
  const frames = []
  socket.on("message", (data) => frames.push(JSON.parse(String(data))))
  await once(socket, "open")
  return { frames, send: (frame) => socket.send(JSON.stringify(frame)) }
}

/** Windows reads no script's first line. */
const start = (bin, args) =>
  isWindows ? spawn(process.execPath, [bin, ...args], { env: {} }) : spawn(bin, args, { env: {} })

async function run({ bin }, frames, args = []) {
  const child = start(bin, args)
  child.stdin.on("error", () => {}).end(jsonl(frames))
  const [exit, stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  return { exit, stdout, stderr }
}

const TWO_REQUESTS = [
  sent({ id: 1, method: "a", params: { text: "Hello", cwd: "/there" } }),
  got({ id: 1, result: "A" }),
  got({ id: 1, method: "ask" }),
  sent({ id: 2, method: "b" }),
  got({ id: 2, result: "B" }),
]

test("it waits for requests, takes them in another order, and maps only their ids", async () => {
  const fake = await serve(TWO_REQUESTS)
  const { frames, send } = await join(fake)
  send({ id: 1, method: "b" })
  await expect.poll(() => frames).toEqual([{ id: 1, result: "B" }])
  send({ id: "x", method: "a", params: { text: "Hello", cwd: "/here" } })
  await expect
    .poll(() => frames.slice(1))
    .toEqual([
      { id: "x", result: "A" },
      { id: 1, method: "ask" },
    ])
  await fake.close()
  expect(existsSync(fake.bin)).toBe(false)
})

test("ids that the client chooses, in a frame or an argument, are its own", async () => {
  const script = (session, request, uuid) => [
    sent({ request_id: request, request: { subtype: "go" }, uuid }),
    got({ response: { request_id: request }, session_id: session, command_uuid: uuid }),
  ]
  const fake = await serve(script("old-session", "r1", "old-prompt"))
  const [request, response] = script("new-session", "r9", "new-prompt").map(({ frame }) => frame)
  const outcome = await run(fake, [request], ["--verbose", "--session-id", "new-session"])
  expect(outcome).toEqual({ exit: [0, null], stdout: jsonl([response]), stderr: "" })
  await fake.close()
})

test("an id that the provider chose is not the client's to change", async () => {
  const fake = await serve([got({ threadId: "thread-one" }), sent({ id: 1, method: "stop", threadId: "thread-one" })])
  await run(fake, [{ id: 1, method: "stop", threadId: "thread-two" }])
  await expect(fake.close()).rejects.toThrow(/threadId\n.*thread-one.*\n.*thread-two/)
})

test("a client that strays is shown the difference, and so is the test", async () => {
  const fake = await serve(TWO_REQUESTS)
  const { exit, stderr } = await run(fake, [{ id: 1, method: "a", params: { text: "Bye" } }])
  const message = `The client sent "a", but not as on line 2 of the recording:
  params.text
    - recorded: "Hello"
    + sent:     "Bye"`
  expect([exit, stderr]).toEqual([[1, null], `${message}\n`])
  await expect(fake.close()).rejects.toEqual(new ClientStrayed(message))
})

test.each([
  [[{ id: 1, method: "c" }], /sent "c", where line 2 of the recording has "a"/],
  [[TWO_REQUESTS[0].frame], /left without sending "b", of line 5/],
  [[TWO_REQUESTS[0].frame, TWO_REQUESTS[3].frame, { method: "c" }], /expects no more/],
  [undefined, /has 1 .* opened 0/],
])("other ways to stray: %j", async (frames, message) => {
  const fake = await serve(TWO_REQUESTS)
  if (frames) await run(fake, frames)
  await expect(fake.close()).rejects.toThrow(message)
})

test("masked, blanked and ignored values match anything in their place", async () => {
  const fake = await serve([sent({ a: "key [masked-1] in ~/x", b: "[blanked]", c: 1 })], { ignore: ["c"] })
  expect((await run(fake, [{ a: "key 123 in /home/me/x", b: "Hi", c: 2 }])).exit).toEqual([0, null])
  await fake.close()
})

test("each process gets the next connection, and dies as it did", async () => {
  const end = (exit) => ({ rollcall: "end", cause: "process_exited", exit })
  const fake = await serve([got({ n: 1 }), end({ code: 3 }), got({ n: 2 }), end({ signal: "SIGKILL" })])
  expect(await run(fake, [])).toMatchObject({ exit: [3, null], stdout: '{"n":1}\n' })
  expect(await run(fake, [])).toMatchObject({ exit: hasSignals ? [null, "SIGKILL"] : [1, null], stdout: '{"n":2}\n' })
  expect((await run(fake, [])).stderr).toMatch(/has 2 .* opened 3/)
})

test("a recording of one direction, and a page from another site, are refused", async () => {
  await expect(serve([got({ id: 1, result: {} })])).rejects.toThrow(/not the app's requests/)
  const socket = new WebSocket((await serve(TWO_REQUESTS)).url, { origin: "https://site.example" })
  await expect(once(socket, "open")).rejects.toThrow(/401/)
})

test("it serves a list of lines, and says when it needs both directions", async () => {
  const fake = await fakeProvider([sent({ id: 1, method: "a" }), got({ id: 1, result: "A" })])
  expect((await run(fake, [{ id: 5, method: "a" }])).stdout).toBe(jsonl([{ id: 5, result: "A" }]))
  await fake.close()

  await expect(fakeProvider([{ id: 1, result: "A" }])).rejects.toThrow("Record both directions")
  const oneWay = await fakeProvider([{ type: "system" }])
  expect((await run(oneWay, [{ type: "user" }])).stdout).toBe(jsonl([{ type: "system" }]))
  await expect(oneWay.close()).rejects.toThrow("Record both directions")
  await expect(fakeProvider({})).rejects.toThrow("A recording is a path")
})

test.runIf(!isWindows)("the executable runs where the path of Node has a space", async () => {
  const { execPath } = process
  const folder = mkdtempSync(joinPath(tmpdir(), "rollcall node "))
  onTestFinished(() => {
    process.execPath = execPath
    rmSync(folder, { recursive: true })
  })
  process.execPath = joinPath(folder, "node")
  symlinkSync(execPath, process.execPath)
  const fake = await serve([got({ n: 1 }), { rollcall: "end", cause: "process_exited", exit: { code: 0 } }])
  expect(await run(fake, [])).toEqual({ exit: [0, null], stdout: '{"n":1}\n', stderr: "" })
})

test.runIf(!isWindows)("in Electron, the executable asks the app to be Node", async () => {
  process.versions.electron = "33.0.0"
  onTestFinished(() => void delete process.versions.electron)
  const fake = await serve([got({ n: 1 })])
  expect(readFileSync(fake.bin, "utf8")).toMatch(/^#!.* ELECTRON_RUN_AS_NODE=1 /)
  expect((await run(fake, [])).stdout).toBe('{"n":1}\n')
})

test("a client that writes Content-Length headers is answered with them", async () => {
  const fake = await serve([sent({ id: 1, method: "a" }), got({ id: 1, result: "é" })])
  const child = start(fake.bin, ["--stdio"])
  child.stdin.end('Content-Length: 21\r\n\r\n{"id":7,"method":"a"}')
  expect(await text(child.stdout)).toBe('Content-Length: 22\r\n\r\n{"id":7,"result":"é"}')
  await fake.close()
})
