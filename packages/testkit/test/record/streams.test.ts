import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, constants, openSync, readFileSync } from "node:fs"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { framesIn, newPath, recording, written } from "./recording.ts"

const KEY = 'zq81"Lm\\x/07-plantéd'
const TOKEN = `sk-ant-${"Zq7".repeat(8)}`
const env = { MY_KEY: KEY, HOME: "/home/ada" }
const PRIVATE_KEY = `-----BEGIN RSA PRIVATE KEY-----\n${`${"MIIEpAIB".repeat(8)}\n`.repeat(12)}-----END RSA PRIVATE KEY-----`

const codex = (threadId, delta, method = "item/agentMessage/delta") => ({
  method,
  params: { threadId, turnId: "t", itemId: "m", delta },
})
const claude = (parent, delta) => ({
  type: "stream_event",
  event: { type: "content_block_delta", index: 0, delta },
  session_id: "s",
  parent_tool_use_id: parent,
})
const acp = (sessionId, update) => ({ method: "session/update", params: { sessionId, update } })
const chunk = (sessionId, text, sessionUpdate = "agent_message_chunk") =>
  acp(sessionId, { sessionUpdate, content: { type: "text", text } })
const copilot = (agentId, type, data) => ({
  method: "session.event",
  params: { sessionId: "s", event: { type, data, agentId } },
})

/** Each makes the frame for one piece of a thread's text. */
const WIRES = {
  "Codex's message": codex,
  "Codex's command output": (thread, piece) => codex(thread, piece, "item/commandExecution/outputDelta"),
  "Codex's summaries": (thread, delta) => ({
    method: "item/reasoning/summaryTextDelta",
    params: { threadId: "t", itemId: "r", delta, summaryIndex: thread.charCodeAt(0) },
  }),
  "Claude's text": (thread, text) => claude(thread, { type: "text_delta", text }),
  "Claude's thinking": (thread, thinking) => claude(thread, { type: "thinking_delta", thinking }),
  "Claude's tool input": (thread, partial_json) => claude(thread, { type: "input_json_delta", partial_json }),
  "OpenCode's part": (partID, delta) => ({
    type: "message.part.delta",
    properties: { sessionID: "s", messageID: "m", partID, field: "text", delta },
  }),
  "Copilot's message": (thread, deltaContent) =>
    copilot(thread, "assistant.message_delta", { messageId: "m", deltaContent }),
  "Copilot's reasoning": (reasoningId, deltaContent) =>
    copilot("a", "assistant.reasoning_delta", { reasoningId, deltaContent }),
  "Copilot's shell output": (toolCallId, text) => copilot("a", "tool.shell_output", { toolCallId, text }),
  "ACP's message": chunk,
  "ACP's thought beside its message": (thread, text) =>
    chunk("s", text, thread === "a" ? "agent_thought_chunk" : undefined),
  "ACP's tool output": (toolCallId, text) =>
    acp("s", { sessionUpdate: "tool_call_content_chunk", toolCallId, content: { content: { type: "text", text } } }),
}

function pieceIn(frame) {
  const { params, event, properties } = frame
  if (params?.event) return params.event.data.deltaContent ?? params.event.data.text
  const content = params?.update?.content
  const { text, thinking, partial_json } = event?.delta ?? content?.content ?? content ?? {}
  return text ?? thinking ?? partial_json ?? (params ?? properties).delta
}
const joined = (frames) => frames.map(pieceIn).join("")

test.each(Object.entries(WIRES))("%s shows nothing of a secret at any moment, beside another thread", (_, wire) => {
  const text = `It is ${TOKEN}, or ${KEY}.`
  for (const size of [1, 2, 7]) {
    const { record, connection, read } = recording(env)
    const pieces = text.match(new RegExp(`.{1,${size}}`, "g"))
    const ofThread = (odd) => joined(read().filter((_, index) => index % 2 === odd))
    for (const piece of pieces) {
      connection.push(wire("a", piece))
      connection.push(wire("b", "yes s"))
      expect("It is , or .").toContain(ofThread(0).replaceAll(/\[masked-\d\]/g, ""))
    }
    record.close()
    expect([ofThread(0), ofThread(1)]).toEqual(["It is [masked-1], or [masked-2].", "yes s".repeat(pieces.length)])
  }
})

const SECRETS = [
  KEY,
  JSON.stringify(JSON.stringify({ a: KEY })),
  encodeURIComponent(KEY),
  TOKEN,
  `\x1b[32m${TOKEN}\x1b[0m`,
  JSON.stringify(`key:\nghp_${"H1".repeat(18)}`),
  "eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl.",
  "AKIAABCDEFGHIJ234567",
  "S3_SECRET=abcd1234efgh",
  JSON.stringify('export A_TOKEN="two \\"big\\" words"'),
  '{"set-cookie": ["a=1", "b=2"]}',
  "Authorization: Basic dXNlcjpwYXNz",
  "Bearer abcd1234efgh",
  "--password hunter2",
  "postgres://me:hun@ter2@db/x",
  "/home/ada/app",
  '\nconst apiKey: string = "abcd1234"',
  '\nCookie: a="1"; sid=abcd1234\n',
  '{"password":\n  "abcd1234"}',
  `\npassword: |\n${"  abcd1234efgh\n".repeat(20)}\n  last\nuser: me`,
  "<password>abcd 1234</password>",
  "<password><![CDATA[abcd1234]]></password>",
  "\nENV API_TOKEN abcd1234\n",
  "machine h login u password abcd1234",
  '{"credentials":{"value":"abcd1234"}}',
  "https://abcd1234abcd1234@a.test/x",
  PRIVATE_KEY,
]
const HARMLESS = [
  "task-0123456789abcdefgh",
  "sk-learn",
  "zq81",
  "http://localhost:3000/a",
  "/home/adam",
  "100%",
  "C:\\temp\\",
  "--- a/b",
  "token = await fetchToken()",
  "naïve 🙂",
  "words ".repeat(50),
]

function splitAt(text, sizes) {
  const pieces = []
  for (let start = 0; start < text.length; start += pieces.at(-1).length) {
    pieces.push(text.slice(start, start + sizes[pieces.length % sizes.length]))
  }
  return pieces
}
const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 })
const textOf = (parts) => fc.array(fc.constantFrom(...parts), { maxLength: 6 }).map((some) => `${some.join(" ")} ends`)

test("wherever a text is split, its pieces add up to the text masked as a whole", () => {
  const property = fc.property(textOf([...SECRETS, ...HARMLESS]), sizes, (text, sizes) => {
    const frames = written([...splitAt(text, sizes).map((piece) => codex("a", piece)), { text }], env)
    const whole = frames.pop().text
    expect(joined(frames)).toBe(whole)
  })
  fc.assert(property, { seed: 1, numRuns: 100 })
})

test("frames with no secret are recorded as they came", () => {
  const property = fc.property(textOf(HARMLESS), sizes, (text, sizes) => {
    const frames = splitAt(text, sizes).map((piece) => codex("a", piece))
    expect(written(frames, env)).toEqual(frames)
  })
  fc.assert(property, { seed: 1, numRuns: 50 })
})

test("a stream that stops in a secret shows none of it", () => {
  const stopped = [TOKEN.slice(0, 12), KEY.slice(0, 5), "A_TOKEN=ab1", "ftp://me:hunt"]
  expect(
    written(
      stopped.map((text, thread) => codex(thread, text)),
      env,
    ).map(pieceIn),
  ).toEqual(["[masked-1]", "[masked-2]", "A_TOKEN=[masked-3]", "ftp://me:[masked-4]"])
})

test("a message with no id may begin with a token, right after the last word of the one before", () => {
  const frames = [
    chunk("s", "Done"),
    acp("s", { sessionUpdate: "plan" }),
    ...[...`${TOKEN} `].map((c) => chunk("s", c)),
  ]
  expect(joined(written(frames).slice(2))).toBe("[masked-1] ")
})

test.each([
  ["Codex's turn", [codex("a", "Yes s"), { method: "turn/completed", params: { threadId: "a" } }]],
  [
    "Claude's message",
    [claude(null, { type: "text_delta", text: "Yes s" }), { event: { type: "message_stop" }, session_id: "s" }],
  ],
  [
    "ACP's turn",
    [
      { id: 3, method: "session/prompt", params: { sessionId: "s" } },
      chunk("s", "Yes s"),
      { id: 3, result: { stopReason: "end_turn" } },
    ],
  ],
])("what was withheld is in the file when %s ends", (_, frames) => {
  const { record, connection, read } = recording()
  for (const frame of frames) connection.push(frame)
  expect(read()).toEqual(frames)
  record.close()
})

test("what was withheld is in the file when the connection ends", () => {
  const { record, connection, read } = recording()
  connection.push(codex("a", "Yes s"))
  connection.end()
  expect(joined(read())).toBe("Yes s")
  record.close()
})

test.each([
  ["process.exit()", "Yes s"],
  ['process.kill(process.pid, "SIGKILL")', "Yes [masked-0]"],
])("an app that ends with %s loses no line", async (ending, text) => {
  const path = newPath()
  const app = `
    import { createRecorder } from ${JSON.stringify(new URL("../../src/record/recorder.ts", import.meta.url))}
    const tell = createRecorder(${JSON.stringify(path)}).open({})
    for (const frame of ${JSON.stringify([codex("a", "Yes s"), { last: true }])}) tell({ kind: "inbound", frame })
    ${ending}`
  await once(spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", app]), "exit")
  expect(framesIn(readFileSync(path, "utf8"))).toEqual([codex("a", text), { last: true }])
})

test.skipIf(process.platform === "win32")("a pipe gets the same frames, in order", () => {
  const path = newPath()
  execFileSync("mkfifo", [path])
  const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  const frames = [codex("a", "It is s"), { between: 1 }, codex("a", `${TOKEN.slice(1)} yes s`), { last: true }]
  const { record, connection } = recording({}, { overwrite: true }, path)
  for (const frame of frames) connection.push(frame)
  record.close()
  expect(framesIn(readFileSync(reader, "utf8"))).toEqual(written(frames))
  closeSync(reader)
})
