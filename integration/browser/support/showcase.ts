import { type Adapter, createRollcall, manualClock } from "@agent-rollcall/core"
import type { Signal } from "@agent-rollcall/core/adapter"

const PRICES = {
  "gpt-5.4": { input: 2.5, output: 15 },
  "claude-sonnet-4-5": { input: 3, output: 15 },
}

const scripted = (name: string): Adapter => ({
  name,
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
  control: () => ({ stop: async () => {}, send: async () => {}, stopTask: async () => {} }),
})

/** One root that has ended and one at work, which between them show most of what the page can. */
export function showcase() {
  const clock = manualClock(Date.UTC(2026, 2, 9, 14, 2))
  const rollcall = createRollcall({ clock, prices: PRICES, transcripts: true, guard: { tokensPerChild: 250_000 } })
  const pass = (seconds: number) => clock.advance(seconds * 1000)

  function startRoot(provider: string, rootId: string, model: string, title: string, cwd: string) {
    const connection = rollcall.attach(scripted(provider), { request: async () => null })
    const signal = (...signals: Array<Signal>) => connection.signal(signals)
    const run = (id: string, key = "1") => signal({ type: "run", id, run: { key, sorts: true } })
    signal({ type: "root", id: rootId }, { type: "describe", id: rootId, title, cwd, model })
    run(rootId)
    return {
      signal,
      run,
      spawn(id: string, name: string, prompt: string, parentId = rootId) {
        signal({ type: "register", id, parentId, name, prompt, model, takesInput: true })
        run(id)
      },
      spend(id: string, inputTokens: number, outputTokens: number) {
        const tokens = { inputTokens, cachedInputTokens: 0, outputTokens }
        signal({ type: "call", id, messageId: `${id} ${clock.now()}`, tokens, exact: true })
      },
      work: (id: string, activity: string) => signal({ type: "output", id, activity }),
      complete: (id: string, result: string) => signal({ type: "report", id, status: "completed", result }),
    }
  }

  function migration() {
    const title = "Move the orders table to UUID keys"
    const { spawn, spend, complete } = startRoot("codex", "orders", "gpt-5.4", title, "~/shop/api")
    pass(4)
    spawn("survey", "survey_schema", "List the tables that refer to orders.")
    pass(16)
    spawn("migrate", "write_migration", "Write the migration.")
    pass(22)
    spend("survey", 39_400, 1420)
    complete("survey", "Four tables use the old key.")
    spawn("dry", "dry_run", "Run it on a copy.", "migrate")
    pass(31)
    spend("dry", 17_100, 460)
    complete("dry", "No row was lost.")
    pass(7)
    spend("migrate", 88_300, 5210)
    complete("migrate", "Wrote 0042_rekey.sql.")
    spend("orders", 24_000, 900)
    complete("orders", "The migration is ready.")
  }

  function release() {
    const title = "Get the queue library ready for 2.0"
    const root = startRoot("claude", "release", "claude-sonnet-4-5", title, "~/libs/queue")
    const { signal, run, spawn, spend, work, complete } = root
    spend("release", 31_000, 1200)
    spawn("review", "Review the parser", "Review src/parser.")
    pass(12)
    spawn("flaky", "Fix the flaky test", "queue.test.ts fails about one run in ten. Find out why, and fix it.")
    pass(10)
    spawn("audit", "Audit dependencies", "Check each dependency for advisories.")
    pass(20)
    spawn("fuzz", "Fuzz the lexer", "Fuzz it for a minute.", "review")
    signal({ type: "wait", id: "flaky", requestId: "1", reason: "approval" })
    pass(20)
    signal({ type: "unwait", id: "flaky", requestId: "1" })
    spend("audit", 8600, 210)
    signal({ type: "report", id: "audit", status: "failed", error: "The model is overloaded." })
    pass(21)
    spend("fuzz", 11_800, 640)
    complete("fuzz", "A lone backslash throws.")
    spend("review", 262_000, 6100)
    work("review", "Reading src/parser/block.ts")
    pass(25)
    run("audit", "2")
    pass(34)
    spend("audit", 21_500, 880)
    complete("audit", "Two need an update.")
    spawn("links", "Check the links", "Check every link in docs.")
    pass(14)
    spend("links", 4100, 90)
    signal({ type: "wait", id: "links", requestId: "2", reason: "approval", summary: "curl example.com" })
    pass(30)
    spend("flaky", 64_200, 2300)
    const steps = [
      { text: "Make it fail on purpose", status: "completed" },
      { text: "Wait for the drain, not for a timer", status: "in_progress" },
      { text: "Run it 200 times", status: "pending" },
    ] as const
    const text = "The test sleeps 50 ms and hopes that the queue has drained."
    signal(
      { type: "thought", id: "flaky", item: { kind: "plan", id: "plan", text: null, steps } },
      { type: "output", id: "flaky", item: { kind: "text", id: "found", role: "assistant", text } },
      { type: "output", id: "flaky", item: { kind: "tool_call", id: "c", name: "Bash", input: "npm test -- queue" } },
      { type: "task", id: "flaky", taskId: "watch", status: "running", kind: "shell", description: "tsc --watch" },
    )
    work("flaky", "Running npm test -- queue")
    pass(4)
  }

  function play() {
    migration()
    pass(600)
    release()
  }
  return { rollcall, clock, play }
}
