#!/usr/bin/env node
// Stands in for `codex app-server`. The root's turn streams the file that FRAMES names, as fast as it is read.
import { once } from "node:events"
import { createReadStream } from "node:fs"
import { createInterface } from "node:readline"

const { FRAMES, ROOT_THREAD, HOME: cwd } = process.env
const model = "gpt-6.3-astra"
const none = { data: [], nextCursor: null }

const threadOf = (id, parentThreadId = null) => ({
  id,
  parentThreadId,
  model,
  cwd,
  path: null,
  reasoningEffort: "low",
  status: parentThreadId === null ? { type: "idle" } : { type: "active", activeFlags: [] },
  source: "vscode",
  agentNickname: null,
  agentRole: null,
  turns: [],
})

/** An answer may be written between two chunks, so each ends with a line. */
async function streamFrames() {
  let rest = Buffer.alloc(0)
  for await (const read of createReadStream(FRAMES, { highWaterMark: 2 ** 20 })) {
    const end = read.lastIndexOf("\n") + 1
    process.stdout.write(rest)
    rest = read.subarray(end)
    if (!process.stdout.write(read.subarray(0, end))) await once(process.stdout, "drain")
  }
}

const RESULTS = {
  initialize: () => ({ userAgent: "fake/0.177.3", codexHome: cwd, platformFamily: "unix", platformOs: "linux" }),
  "account/read": () => ({ account: null, requiresOpenaiAuth: false }),
  "config/read": () => ({ config: { model }, origins: {}, layers: [] }),
  "experimentalFeature/list": () => none,
  "permissionProfile/list": () => none,
  "skills/list": () => none,
  "model/list": () => ({
    ...none,
    data: [
      {
        id: model,
        model,
        displayName: model,
        description: "",
        supportedReasoningEfforts: [{ reasoningEffort: "low", description: "" }],
        defaultReasoningEffort: "low",
        inputModalities: ["text"],
        additionalSpeedTiers: [],
        serviceTiers: [],
        isDefault: true,
      },
    ],
  }),
  // codex-acp asks for a second, ephemeral thread, in which to have a title made up. It does without.
  "thread/start": ({ ephemeral }) =>
    ephemeral
      ? undefined
      : {
          thread: threadOf(ROOT_THREAD),
          model,
          modelProvider: "mock",
          cwd,
          approvalPolicy: "never",
          sandbox: { type: "readOnly" },
          reasoningEffort: "low",
        },
  "thread/read": ({ threadId }) => ({ thread: threadOf(threadId, threadId === ROOT_THREAD ? null : ROOT_THREAD) }),
  "turn/start": () => {
    void streamFrames()
    return { turn: { id: process.env.ROOT_TURN, items: [], status: "inProgress", error: null } }
  },
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const result = RESULTS[method]?.(params)
  const answer = result ? { result } : { error: { code: -32601, message: `The fake does not serve ${method}.` } }
  process.stdout.write(`${JSON.stringify({ id, ...answer })}\n`)
}
process.exit()
