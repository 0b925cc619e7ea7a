import { once } from "node:events"
import { createServer, type RequestListener, type ServerResponse } from "node:http"
import { createRollcall } from "@agent-rollcall/core"
import { expect, onTestFinished, test } from "vitest"
import { connectOpenCode, spawnOpenCode } from "../src/index.ts"

async function serve(listener: RequestListener) {
  const server = createServer(listener)
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${Object(server.address()).port}`
}

const greet = (response: ServerResponse, data = '{"type":"server.connected","properties":{}}') =>
  response.writeHead(200, { "content-type": "text/event-stream" }).write(`data: ${data}\n\n`)

test.each<[string, RequestListener, string]>([
  ["never answers", () => {}, "RequestTimeout"],
  ["is no OpenCode", (_, response) => response.end("<html>"), "ProviderUnavailable"],
  ["has no such route", (_, response) => response.writeHead(404).end(), "ProviderUnavailable"],
  ["streams something else", (_, response) => greet(response, '{"ticks":1}'), "ProviderUnavailable"],
  ["hangs up", (request) => request.destroy(), "ProviderUnavailable"],
  ["redirects", (_, response) => response.writeHead(307, { location: "/elsewhere" }).end(), "RequestRejected"],
])("a server that %s", async (_, listener, _tag) => {
  const options = { url: await serve(listener), requestTimeoutMs: _tag === "RequestTimeout" ? 50 : undefined }
  await expect(connectOpenCode(createRollcall(), options)).rejects.toMatchObject({ _tag })
})

test("a password that the server echoes is masked", async () => {
  const url = await serve((_, response) => response.writeHead(500).end("bad hunter2"))
  await expect(connectOpenCode(createRollcall(), { url, password: "hunter2" })).rejects.toThrow("bad [masked]")
})

test("a silent stream is dropped, and joined again until the password is refused", async () => {
  let joins = 0
  const url = await serve((_, response) => (++joins < 3 ? greet(response) : response.writeHead(401).end()))
  const client = await connectOpenCode(createRollcall(), { url, silenceMs: 20, reconnectDelayMs: 1 })
  expect((await client.closed).message).toContain("refused the password")
  expect(joins).toBe(3)
  await expect(client.start()).rejects.toMatchObject({ _tag: "ConnectionClosed" })
})

test("an endless event is refused", async () => {
  const url = await serve((_, response) => {
    greet(response)
    response.write(`data: ${"x".repeat(200_000)}`)
  })
  const client = await connectOpenCode(createRollcall({ limits: { lineBytes: 1000 } }), { url, reconnectAttempts: 0 })
  expect((await client.closed).message).toContain("limit of 1000 bytes")
})

test("a root that was deleted in the gap does not cost the connection", async () => {
  let stream: ServerResponse | undefined
  const url = await serve(({ url, method }, response) => {
    if (url === "/global/event") greet((stream = response))
    else if (method === "POST") response.end('{"id":"root","directory":"/app"}')
    else response.writeHead(url?.startsWith("/session/root") ? 404 : 200).end("{}")
  })
  const rollcall = createRollcall({ limits: { graceMs: 10 } })
  const client = await connectOpenCode(rollcall, { url, reconnectDelayMs: 1, reconnectAttempts: 1 })
  onTestFinished(client.close)
  const turn = (await client.start()).send("Hello")
  stream?.end()
  expect(await turn).toMatchObject({ status: "interrupted", cause: "unloaded" })
  expect(await client.request("GET /agent")).toEqual({})
})

test.each([
  ["is missing", "/no/such/opencode", "was not found"],
  // Node looks for a script that is called `serve`.
  ["exits before it listens", process.execPath, "exited with code 1"],
])("a binary that %s", async (_, bin, message) => {
  await expect(spawnOpenCode(createRollcall(), { bin })).rejects.toThrow(message)
})
