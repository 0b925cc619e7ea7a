// An adapter of the app's own gives reasoning, live text and a shell that can be stopped.
import { deepEqual } from "node:assert/strict"
import { format } from "node:util"
import { createRollcall } from "agent-rollcall-core"
import { type Adapter, fieldsOf, type Signal, textOf, type Wants } from "agent-rollcall-core/adapter"

const said: Array<string> = []
const say = (...values: Array<unknown>) => said.push(format(...values))

function signalsOf(frame: unknown, id: string, wants?: Wants): Array<Signal> {
  const { event, ...fields } = fieldsOf(frame)
  const [key, text] = [textOf(fields.key) ?? "", textOf(fields.text) ?? ""]
  switch (event) {
    case "hello":
      return [{ type: "root", id }]
    case "spawned":
      return [{ type: "register", id, parentId: key, cwd: text }]
    case "thinks":
      return wants?.thoughts ? [{ type: "thought", id, item: { kind: "reasoning", id: key, text } }] : []
    case "types": {
      const progress: Signal = { type: "output", id }
      return wants?.deltas ? [progress, { type: "delta", id, kind: "text", itemId: key, text }] : [progress]
    }
    case "shell":
      return [{ type: "task", id, taskId: key, kind: "shell", description: text, status: "running" }]
    case "killed":
      return [{ type: "task", id, taskId: key, status: "interrupted" }]
    default:
      return []
  }
}

const toy: Adapter = {
  name: "toy",
  detect: () => false,
  open: (_memory, wants) => ({
    translate(frame) {
      const threadId = textOf(fieldsOf(frame).agent) ?? null
      return { threadId, signals: threadId === null ? [] : signalsOf(frame, threadId, wants) }
    },
  }),
  control: ({ request }) => ({
    stop: async ({ id }) => void (await request("cancel", { agent: id })),
    stopTask: async ({ id, owner }) => void (await request("kill", { agent: owner.id, key: id })),
  }),
}

const rollcall = createRollcall()
rollcall.onTranscript(({ item }) => say(item.kind))
rollcall.onDelta(({ text }) => say(text))
rollcall.onTask(({ description, status }) => say(description, status))

// A real provider would send this frame by itself, once it has killed the shell.
const request = async (_method: string, params: object): Promise<unknown> => push({ event: "killed", ...params })
const { push } = rollcall.attach(toy, { request })
push({ event: "hello", agent: "main" })
push({ event: "spawned", agent: "a1", key: "main", text: "/srv/app" })
push({ event: "thinks", agent: "a1", key: "r1", text: "The tests first." })
push({ event: "types", agent: "a1", key: "m1", text: "Running" })
push({ event: "shell", agent: "a1", key: "s1", text: "npm test" })
say(await rollcall.stop("s1"))

deepEqual(said, [
  "reasoning",
  "Running",
  "npm test running",
  "npm test running",
  "npm test interrupted",
  "{ confirmed: [ 's1' ], unconfirmed: [] }",
])
