import { describe, expect, it } from "vitest"
import {
  answers,
  by,
  calls,
  completed,
  expectChildren,
  launched,
  nested,
  notice,
  queued,
  reply,
  returns,
  root,
  spawns,
  text,
  timeAt,
  use,
  user,
  without,
} from "./saved-rows.ts"

const started = root(spawns("c1"), launched("c1", "a1"))
const ONLY_PROMPT = by("a1", user("Sort it."))
const MID = { id: "amid" }
const resumes = (id: string) => [calls(id, "SendMessage", { to: "a1" }), returns(id, "Sent.", { resumedAgentId: "a1" })]

describe("a notice", () => {
  const done = notice("a1", "completed", "<result>Sorted.</result>")
  const sorted = { id: "a1", status: "completed", run: 1, result: "Sorted." }

  it.each([done, done.replace("<status>", "<tool-use-id>c1</tool-use-id><status>")])(
    "may precede its receipt",
    (told) =>
      expectChildren(root(spawns("c1"), queued(told), { ...launched("c1", "a1"), timestamp: timeAt(0) }, user(told)), [
        sorted,
      ]),
  )

  it("may precede the receipt of a later run", async () => {
    const [call = {}, receipt = {}] = resumes("c2")
    const again = notice("a1", "completed", "<result>Sorted again.</result>")
    await expectChildren(
      [...started, ...root(queued(done), call, queued(again), receipt, user(again))],
      [{ status: "completed", run: 2, result: "Sorted again." }],
    )
  })

  it("ends a second run in the same words as the first", () =>
    expectChildren(
      [...started, ...root(queued(done), user(done), ...resumes("c2"), queued(done), user(done))],
      [{ ...sorted, run: 2 }],
    ))

  it("does not end a second run by the late delivery of the first's", () =>
    expectChildren([...started, ...root(queued(done), ...resumes("c2"), user(done))], [{ status: "unknown", run: 2 }]))

  it("is about the run of the call that it names, when a child is told late", () => {
    const killed = user(notice("a1", "killed", "<tool-use-id>c1</tool-use-id>"))
    const resuming = returns("c2", JSON.stringify({ message: "Resuming agent a1", pin: { id: "a1" } }))
    const entries = [
      ...started,
      ...by("a1", user("Sort it."), user("[Request interrupted by user]")),
      ...root(calls("c2", "SendMessage"), resuming),
      ...by("a1", user("Again."), answers("Sorted.")),
      ...root(killed),
    ]
    return expectChildren(nested(entries), [MID, { ...sorted, run: 2, usage: { complete: false } }])
  })

  it.each([
    ["stopped", "interrupted"],
    ["failed", "failed"],
  ])("names several that are %s, and a marker that is no child", async (word, status) => {
    const ids = ["a1", "a2", "a3", "__orphan_summary__:agent"].map((id) => `<task-id>${id}</task-id>`).join("\n")
    const told = `<task-notification>${ids}<status>${word}</status><summary>3 background agents didn't finish.</summary></task-notification>`
    const entries = [
      ...started,
      ...ONLY_PROMPT,
      ...root(spawns("c2", "Other."), launched("c2", "a2"), queued(told), user(told)),
    ]
    const expected = ["a1", "a2", "a3"].map((id) => ({ id, status, run: 1 }))
    await expectChildren(entries, expected)
    await expectChildren(without("a1", entries), expected)
  })

  it("lists no shells", () => {
    const told =
      "<task-notification><task-id>b1</task-id><task-id>b2</task-id><status>stopped</status>" +
      "<summary>2 background shell command tasks didn't finish.</summary></task-notification>"
    return expectChildren(root(user("Go."), user(told)), [])
  })
})

describe("an end with no task notification", () => {
  const old = "<agent-notification>\n<agent-id>a1</agent-id>\n<status>completed</status>\n</agent-notification>"
  function polls(id: string, status: string, output: string, task_id = "a1", task_type = "local_agent") {
    const tags = `<task_id>${task_id}</task_id><task_type>${task_type}</task_type><status>${status}</status><output>\n${output}\n</output>`
    return [calls(id, "TaskOutput", { task_id }), returns(id, tags, { task: { task_id, task_type, status, output } })]
  }
  const task = { task_id: "a1", task_type: "local_agent" }
  const stops = [calls("s", "TaskStop", { task_id: "a1" }), returns("s", JSON.stringify(task), task)]
  const sorted = { status: "completed", result: "Sorted." }

  it.each([
    ["the old notice", [queued(old), user(old)], { status: "completed", result: null }],
    ["TaskOutput, twice", [...polls("p", "completed", "Sorted."), ...polls("q", "completed", "Sorted.")], sorted],
    ["TaskOutput, then a notice", [...polls("p", "completed", "Sorted."), user(old)], sorted],
    ["a notice, then TaskOutput", [queued(old), ...polls("p", "completed", "Sorted.")], sorted],
    ["TaskOutput of a failure", polls("p", "failed", "No disk."), { status: "failed", error: "No disk." }],
    ["TaskOutput of a child at work", polls("p", "running", "<status>completed</status>"), { status: "unknown" }],
    ["TaskOutput of a shell", polls("p", "completed", "ok", "b1", "local_bash"), { status: "unknown" }],
    ["TaskStop", stops, { status: "interrupted" }],
    ["TaskStop, then a notice", [...stops, queued(notice("a1", "killed"))], { status: "interrupted" }],
  ])("is read from %s", async (_, rows, end) => {
    const entries = [...started, ...ONLY_PROMPT, ...root(...rows)]
    const child = { id: "a1", run: 1, ...end }
    await expectChildren(entries, [child])
    await expectChildren(without("a1", entries), [child])
    await expectChildren(nested(entries), [MID, { ...child, parentId: "amid" }])
  })
})

describe("a completed call with no tokens", () => {
  const none = { totalTokens: 0, usage: { input_tokens: 0, output_tokens: 0 } }
  const limit = "You have hit your limit"
  const failed = { id: "a1", status: "failed", error: limit, result: null }

  it("is a failure, in the foreground, in the background and under a child", async () => {
    await expectChildren(root(spawns("c1"), completed("c1", "a1", limit, none)), [failed])
    const told = notice("a1", "completed", `<result>${limit}</result><usage><total_tokens>0</total_tokens></usage>`)
    await expectChildren([...started, ...root(user(told))], [failed])
    const asText = returns("c1", `${limit}\nagentId: a1 (for resuming)\n<usage>total_tokens: 0\ntool_uses: 0</usage>`)
    await expectChildren(nested(root(spawns("c1"), asText)), [MID, failed])
  })

  it("is none behind a gateway that tells no usage", () =>
    expectChildren(root(reply("m", use("c1", "Agent"), "tool_use", 0, 0), completed("c1", "a1", "Sorted.", none)), [
      { status: "completed", result: "Sorted." },
    ]))

  it("differs from an answer that quotes an error", () =>
    expectChildren(root(spawns("c1"), completed("c1", "a1", "API Error: 500 is logged.", { totalTokens: 9 })), [
      { status: "completed" },
    ]))
})

describe("a hand-back", () => {
  const stub = `This agent's report was delivered to you as a message from "a1" (its SubagentHandback call).`
  const message = user(
    'Another Claude session sent a message:\n<agent-message from="a1">\n[Subagent hand-back] The report follows:\n  One.\n  Two.\n</agent-message>',
    { isMeta: true, origin: { kind: "peer", from: "a1", handback: true } },
  )
  const told = queued(notice("a1", "completed", `<result>${stub}</result>`))
  const handsBack = (id: string, report: string, success: boolean) => [
    calls(id, "SubagentHandback", { message: report }),
    returns(id, JSON.stringify({ success })),
  ]
  const own = by("a1", user("Sort it."), ...handsBack("h", "One.\nTwo.", true))
  const child = { id: "a1", status: "completed", run: 1, result: "One.\nTwo." }
  const exact = (inputTokens: number) => ({ ...child, usage: { inputTokens, complete: true } })

  it.each([
    ["before its notice", [...started, ...own, ...root(message, told)]],
    ["after its notice", [...started, ...own, ...root(told, message)]],
    ["in the foreground", [...root(spawns("c1")), ...own, ...root(completed("c1", "a1", stub), message)]],
  ])("is the result %s", async (_, entries) => {
    await expectChildren(entries, [exact(100)])
    await expectChildren(without("a1", entries), [child])
  })

  it("is a grandchild's result", () =>
    expectChildren(nested([...started, ...own, ...root(message, told)]), [MID, exact(100)]))

  it("outlasts a last word", () => expectChildren([...started, ...own, ...by("a1", answers("Bye."))], [exact(200)]))

  it("counts only once it is accepted", () => {
    const rows = [user("Sort it."), ...handsBack("g", "Draft.", false), ...handsBack("h", "One.\nTwo.", true)]
    return expectChildren([...started, ...by("a1", ...rows)], [exact(200)])
  })

  it("leaves no stub where the report is lost", () =>
    expectChildren([...started, ...root(told)], [{ status: "completed", result: null }]))
})

describe("a file with no stop reasons", () => {
  const says = (said: string, input: number) => reply(`m-${said}`, text(said), null, input, 1)

  it("has a run for each prompt, and takes final figures from its caller", () =>
    expectChildren(
      [
        ...root(spawns("c1")),
        ...by("a1", user("Sort it."), says("One.", 200)),
        ...root(
          completed("c1", "a1", "One.", { usage: { input_tokens: 200, output_tokens: 7 } }),
          spawns("c2", "More."),
        ),
        ...by("a1", user("More."), says("Two.", 300)),
        ...root(completed("c2", "a1", "Two.", { usage: { input_tokens: 300, output_tokens: 8 } })),
      ],
      [{ status: "completed", run: 2, result: "Two.", usage: { inputTokens: 500, outputTokens: 15, complete: false } }],
    ))

  it("abandoned no call if it completed", async () => {
    const entries = [
      ...started,
      ...ONLY_PROMPT,
      ...by("a1", says("One.", 200)),
      ...root(user(notice("a1", "completed"))),
    ]
    const child = { status: "completed", result: "One.", usage: { incompleteReason: "partly_reported" } }
    await expectChildren(entries, [child])
    await expectChildren(nested(entries), [MID, child])
  })

  it("does not take the words before a tool call for an answer", () => {
    const rows = [
      says("Look.", 200),
      reply("m-Look.", use("t", "Read"), null, 200, 1),
      returns("t", "x"),
      user("A note."),
    ]
    return expectChildren([...started, ...ONLY_PROMPT, ...by("a1", ...rows)], [{ status: "unknown", run: 1 }])
  })
})

it("gives a child with no final text no result", async () => {
  const trailer = "(Subagent completed but returned no output.)\nagentId: a1 (for resuming)"
  const entries = root(spawns("c1"), returns("c1", trailer, { status: "completed", agentId: "a1", content: [] }))
  const child = { name: "Sorter", status: "completed", result: null }
  await expectChildren(entries, [child])
  await expectChildren(nested(entries), [MID, child])
  await expectChildren([...started, ...root(user(notice("a1", "completed")))], [child])
})

it("fails a child whose last call ran out of output tokens, and no child that went on", async () => {
  const cut = [...started, ...ONLY_PROMPT, ...by("a1", reply("m", text("Half"), "max_tokens"))]
  const told = root(user(notice("a1", "completed")))
  await expectChildren([...cut, ...told], [{ status: "failed", error: expect.stringContaining("output tokens") }])
  await expectChildren([...cut, ...by("a1", answers("Whole.")), ...told], [{ status: "completed", result: "Whole." }])
})

it("ends a stopped child whose last tool answers after the notice", () => {
  const stopped = [
    ...by("a1", calls("t", "Bash")),
    ...root(queued(notice("a1", "killed"))),
    ...by("a1", returns("t", "x")),
  ]
  return expectChildren([...started, ...ONLY_PROMPT, ...stopped], [{ status: "interrupted" }])
})
