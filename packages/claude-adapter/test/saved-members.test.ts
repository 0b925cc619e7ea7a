import { createRollcall } from "@agent-rollcall/core"
import { listSessions, replayPath } from "@agent-rollcall/node"
import { describe, expect, it } from "vitest"
import { claude } from "../src/index.ts"
import {
  answers,
  by,
  calls,
  completed,
  expectChildren,
  launched,
  notice,
  readAsItGrows,
  readAtOnce,
  reply,
  returns,
  root,
  save,
  spawns,
  text,
  timeAt,
  use,
  user,
  without,
} from "./saved-rows.ts"

describe("Claude's own chores", () => {
  const chores = [
    ...by("0000aaaa", user("Warmup"), calls("w", "Bash"), returns("w", "ok"), answers("Ready.")),
    ...by("0000bbbb", answers("Ready.")),
    ...by("acompact-12ab", user("Summarise."), answers("A summary.")),
    ...by("aprompt_suggestion-12ab", user("Suggest."), answers("Commit it.")),
    ...by(
      "aside_question-12ab",
      { ...spawns("copied"), isSidechain: false, agentId: undefined },
      user("Why?"),
      answers("So."),
    ),
  ]
  const child = (prompt: string) => [
    ...root(spawns("c1", prompt)),
    ...by("a1", user(prompt), answers("Sorted.")),
    ...root(completed("c1", "a1", "Sorted.")),
  ]
  const exact = { id: "a1", spawnCallId: "c1", status: "completed", usage: { inputTokens: 100, complete: true } }

  it("are no subagents", () => expectChildren([...chores, ...child("Sort it.")], [exact]))

  it("are told from a child whose prompt is Warmup", async () => {
    await expectChildren([...chores, ...child("Warmup")], [exact])
    const stopped = root(returns("c1", "[Request interrupted by user for tool use]", "Error", true))
    const entries = [...chores, ...child("Warmup").slice(0, 2), ...stopped]
    await expectChildren(entries, [{ id: "a1", status: "interrupted" }])
  })

  it("are told from a child whose prompt was not saved", async () => {
    await expectChildren([...chores, ...child("Sort it.").toSpliced(1, 1)], [exact])
    const stopped = returns("c1", "[Request interrupted by user for tool use]", "Error", true)
    const entries = [...chores, ...root(spawns("c1")), ...by("a1", calls("t", "Read")), ...root(stopped)]
    await expectChildren(entries, [{ id: "a1", status: "interrupted" }])
    expect((await readAtOnce(by("a1", calls("t", "Read")))).list()).toMatchObject([{ id: "a1" }])
  })

  it("are not counted in a list of sessions", async () => {
    const list = (home: string) => listSessions({ adapters: [claude], env: { CLAUDE_CONFIG_DIR: home } })
    expect(await list(save([...chores, ...child("Sort it.")]))).toMatchObject([{ subagents: 1 }])
    expect(await list(save([...chores, ...root(user("Hello."))]))).toEqual([])
  })
})

describe("progress rows", () => {
  const work = [
    user("Sort it."),
    reply("m1", text("Looking."), null, 200, 1),
    reply("m1", use("t", "Read"), null, 200, 5),
    returns("t", "x"),
  ]
  const progress = (message: object, parentToolUseID = "c1") => ({
    type: "progress",
    parentToolUseID,
    data: { type: "agent_progress", agentId: "a1", message },
  })
  const both = [...root(spawns("c1")), ...work.flatMap((row) => [...by("a1", row), ...root(progress(row))])]
  const spent = (inputTokens: number, outputTokens: number) => ({ toolCalls: 1, usage: { inputTokens, outputTokens } })

  it.each([
    ["[Request interrupted by user for tool use]", "interrupted"],
    ["Out of memory", "failed"],
  ])("name the child of a call that ends in %j", async (error, status) => {
    const entries = [...both, ...root(returns("c1", error, error, true))]
    const child = { id: "a1", name: "Sorter", model: "sonnet", run: 1, status, ...spent(200, 5) }
    await expectChildren(entries, [child])
    await expectChildren(without("a1", entries), [child])
  })

  it("count each request once, with the child's file and without", async () => {
    const last = { usage: { input_tokens: 300, output_tokens: 9 } }
    const entries = [
      ...both,
      ...by("a1", reply("m2", text("Sorted."), "end_turn", 300, 9)),
      ...root(completed("c1", "a1", "Sorted.", last)),
    ]
    const child = { status: "completed", run: 1, result: "Sorted.", ...spent(500, 14) }
    await expectChildren(entries, [child])
    await expectChildren(without("a1", entries), [child])
  })

  it("give a diagnostic when a message has the wrong shape", async () => {
    const rollcall = createRollcall()
    const codes: Array<string> = []
    rollcall.onDiagnostic(({ code }) => codes.push(code))
    const wrong = progress({ type: "assistant", message: { content: [], usage: { input_tokens: "200" } } })
    await replayPath(rollcall, save(root(spawns("c1"), wrong)), { adapters: [claude] })
    expect(codes).toContain("invalid_frame")
    expect(rollcall.list()).toMatchObject([{ id: "a1" }])
  })

  it("list a child whose call never returned, in its second run", () => {
    const second = root(
      completed("c1", "a1", "Sorted."),
      spawns("c2", "More."),
      progress(reply("m3", use("u", "Read"), null, 400, 1), "c2"),
    )
    return expectChildren(
      [...without("a1", both), ...second],
      [{ status: "unknown", run: 2, usage: { inputTokens: 600 } }],
    )
  })
})

describe("a teammate", () => {
  const idOf = (name: string) => `a${name}-0123456789abcdef`
  const spawned = (name: string) =>
    root(
      calls(`c-${name}`, "Agent", { description: name, prompt: "Help.", name }),
      returns(`c-${name}`, "Spawned.", { status: "teammate_spawned", name, agent_id: `${name}@crew` }),
    )
  const message = (from: string, body: string) =>
    `<teammate-message teammate_id="${from}">\n${body}\n</teammate-message>`
  const works = (name: string) => by(idOf(name), user(message("team-lead", "Help.")), answers(`${name} helped.`))
  const idle = (name: string, idleReason: string) =>
    message(name, JSON.stringify({ type: "idle_notification", idleReason }))
  const entries = [
    ...spawned("ann"),
    ...spawned("bo"),
    ...works("bo"),
    ...works("ann"),
    ...root(user(`${idle("ann", "available")}\n\n${idle("bo", "interrupted")}`)),
  ]
  const metas = Object.fromEntries(["ann", "bo"].map((name) => [idOf(name), { name, taskKind: "in_process_teammate" }]))
  const mate = (name: string) => ({
    name,
    spawnCallId: `c-${name}`,
    prompt: "Help.",
    result: `${name} helped.`,
    usage: { complete: true },
  })

  it.each([metas, {}])("is listed once, and tied to its call by its name", async (given) => {
    const expected = ["bo", "ann"].map((name) => ({ id: idOf(name), ...mate(name) }))
    expect((await readAtOnce(entries, given)).list()).toMatchObject(expected)
    expect(readAsItGrows(entries, given).list()).toMatchObject([mate("ann"), mate("bo")])
  })

  it("goes by its address and ends as it says, when it has no file", () =>
    expectChildren(without(idOf("ann"), without(idOf("bo"), entries)), [
      { id: "ann@crew", status: "completed", result: null },
      { id: "bo@crew", status: "interrupted" },
    ]))

  it("may bear the name of a chore", async () => {
    const meta = { [idOf("compact")]: { name: "compact", taskKind: "in_process_teammate" } }
    await expectChildren([...spawned("compact"), ...works("compact")], [mate("compact")], meta)
  })

  it("is not taken for a plain child that has a name", () =>
    expectChildren(
      [
        ...root(spawns("c1"), launched("c1", idOf("cy"))),
        ...by(idOf("cy"), user("Sort it.")),
        ...root(user(notice(idOf("cy"), "killed"))),
      ],
      [{ id: idOf("cy"), status: "interrupted" }],
    ))
})

it("hides a warm-up in silence, whatever its id", () =>
  expectChildren([...root(user("Hello.")), ...by("a0123456789abcdef", user("Warmup"), answers("Ready."))], []))

it("starts a child with no meta file at its call, and not with the session", () =>
  expectChildren(
    [...root(user("Hello."), answers("Hi."), spawns("c1")), ...by("a1", user("Sort it."), answers("Sorted."))],
    [{ id: "a1", startedAt: expect.toSatisfy((at) => at >= Date.parse(timeAt(2))) }],
  ))
