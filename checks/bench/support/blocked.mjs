// One scene of the benchmark of blocking, in a fresh process on the built library. It prints how long each step held
// the event loop at most, in milliseconds.
import assert from "node:assert/strict"
import { setImmediate as nextTurn } from "node:timers/promises"
import Libsql from "libsql"
import { createRollcall } from "../../../dist/core/index.js"
import { openRollcall } from "../../../dist/store-sql/index.js"

const { children, isDeep, store, file, ending } = JSON.parse(process.argv[2])

/** About as many frames as one read of a pipe brings. */
const FRAMES_PER_READ = 200
const run = { key: "turn-1", sorts: true }
const tokens = { inputTokens: 1300, cachedInputTokens: 200, outputTokens: 53 }
const ids = Array.from({ length: children }, (_, child) => `child-${child}`)

const options = {
  prices: { "a-model": { input: 3, cachedInput: 0.3, output: 15 } },
  guard: { tokensPerChild: 1e9, tokensPerRoot: 1e12, usdPerRoot: 1e6, silentMs: 600_000 },
}
const rollcall =
  store === "none"
    ? createRollcall(options)
    : await openRollcall({ ...options, db: store === "file" ? file : lend(file) })

function lend(path) {
  const db = new Libsql(path)
  db.exec("PRAGMA journal_mode = WAL")
  return db
}

const told = new Map()
rollcall.subscribe(({ subagent }) => told.set(subagent.id, subagent))

const requests = []
const connection = rollcall.attach(
  {
    name: "bench",
    detect: () => false,
    open: () => ({ translate: (signals) => ({ threadId: null, signals }) }),
    control: ({ request }) => ({ stop: ({ id }) => request("stop", id), send: async () => {} }),
  },
  { request: async (_, id) => void requests.push(id), stopChildrenOfFailedTurns: ending === "failure" },
)

const longest = {}
const note = (name, ms) => (longest[name] = Math.max(longest[name] ?? 0, ms))
/** Of the present turn, the time that was spent in the app's own calls. */
let inCalls = 0

function timed(name, call) {
  const start = performance.now()
  const result = call()
  const ms = performance.now() - start
  inCalls += ms
  note(name, ms)
  return result
}

/** Notes the longest turn of the event loop until the work is done and committed, less the calls that are timed. */
async function watching(name, work) {
  let isDone = false
  const watch = async () => {
    for (let last = performance.now(), isLast = false; !isLast; inCalls = 0) {
      await nextTurn()
      note(name, performance.now() - last - inCalls)
      last = performance.now()
      isLast = isDone
    }
  }
  const watched = watch()
  await work()
  await rollcall.flush()
  isDone = true
  await watched
}

async function read(frames) {
  for (const [index, frame] of frames.entries()) {
    timed("push", () => connection.push(frame))
    const room = connection.room()
    if (room !== undefined) await room
    if (index % FRAMES_PER_READ === 0) await nextTurn()
  }
}

const registration = (id, parentId) => ({
  type: "register",
  id,
  parentId,
  name: id,
  model: "a-model",
  prompt: "Read.",
  takesInput: true,
})
const report = (id, status) => [{ type: "report", id, run, status }]

/** The children that are registered under `top`, at work, each with one model call. */
async function grow(top) {
  await read([[{ type: "root", id: "root" }], [{ type: "run", id: "root", run }]])
  const parentOf = (child) => (isDeep && child > 0 ? ids[child - 1] : top)
  await read(ids.map((id, child) => [registration(id, parentOf(child)), { type: "run", id, run }]))
  await read(ids.map((id) => [{ type: "call", id, run, messageId: "msg_1", tokens, exact: true }]))
}

async function answerRequests() {
  for (let open = children; open > 0; await nextTurn()) {
    const asked = requests.splice(0).filter((id) => id !== "root" || ending === "stop")
    open -= asked.filter((id) => id !== "root").length
    await read(asked.map((id) => report(id, "cancelled")))
  }
}

const ENDINGS = {
  end: () => timed("end", () => connection.end()),
  late() {
    timed("late", () => connection.push([registration("late", "root")]))
    return read(ids.map((id) => report(id, "completed")))
  },
  failure() {
    timed("failure", () => connection.push(report("root", "failed")))
    return answerRequests()
  },
  async stop() {
    const stopped = timed("stop", () => rollcall.stop("root"))
    await answerRequests()
    assert.equal((await stopped).confirmed.length, children + 1)
  },
  async unanswered() {
    const { unconfirmed } = await timed("stop", () => rollcall.stop("root"))
    assert.equal(unconfirmed.length, children + 1)
  },
}

await watching("growing", () => grow(ending === "late" ? "late" : "root"))
await watching("after", ENDINGS[ending])
assert.equal(ids.filter((id) => told.get(id)?.cause && told.get(id).estimatedCostUsd > 0).length, children)
await rollcall.close()
console.log(JSON.stringify(longest))
