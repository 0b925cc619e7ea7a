import { claude } from "@agent-rollcall/claude-adapter"
import { claudeBackground, claudeForeground } from "@agent-rollcall/claude-adapter/testing"
import { codex } from "@agent-rollcall/codex-adapter"
import { codexV1, codexV2 } from "@agent-rollcall/codex-adapter/testing"
import { createRollcall } from "@agent-rollcall/core"
import { scenario } from "@agent-rollcall/testkit"
import { describe, expect, it } from "vitest"
import { recordings } from "./support/recordings.ts"

const FORMS = [
  { form: codexV1, adapter: codex, like: "codex/v1-single" },
  { form: codexV2, adapter: codex, like: "codex/v2-ephemeral" },
  { form: claudeForeground, adapter: claude, like: "claude/foreground" },
  { form: claudeBackground, adapter: claude, like: "claude/background" },
]

const tokens = (inputTokens) => ({ inputTokens, outputTokens: inputTokens / 10 })
const nested = () => scenario().spawn("a").spawn("g", { parent: "a" })

/** Takes every step, as a child and as a grandchild. */
function everything() {
  const script = scenario().say("root", "On it.").tool("root", "ls").ask("root", "rm x").answer("root", "allow")
  for (const [name, parent] of [
    ["a", "root"],
    ["g", "a"],
  ]) {
    script.spawn(name, { parent }).say(name, "Looking.").retry(name).spend(name, tokens(100)).tool(name, "ls", "x")
    script.ask(name, "rm x").answer(name, "deny").ask(name, "rm y").answer(name, "allow")
  }
  script.fail("g").followUp("g").complete("g").complete("a").followUp("a").ask("a", "rm z").interrupt("a")
  script.spawn("late", { late: true }).retry("late").fail("late").register("late").followUp("late")
  return script.endTurn().complete("late").startTurn().spawn("b").interrupt("b").endTurn()
}

function play(script, { form, adapter }) {
  const { frames, idOf } = script.build(form)
  const rollcall = createRollcall()
  const [diagnostics, events, items] = [[], [], []]
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  rollcall.subscribe((event) => events.push(event))
  rollcall.onItem(({ item }) => items.push(item))
  frames.forEach(rollcall.attach(adapter, { time: "wire" }).push)
  // Claude Code sends a foreground child's text only on request, and whoever listens to items is told so.
  expect(diagnostics.filter(({ code }) => code !== "text_not_forwarded")).toEqual([])
  return { rollcall, events, items, idOf, get: (name) => rollcall.get(idOf(name)) }
}

const kindOf = ({ method, params: p, type, subtype, status, patch, message, request }) =>
  [method, p?.item?.type, p?.item?.tool, p?.item?.kind, p?.status?.type, p?.turn?.status, p?.willRetry]
    .concat([type, subtype, status, patch?.status, message?.content[0].type, request?.subtype])
    .filter((part) => part !== undefined)
    .join(" ")

/** Each value in a frame, as its place and type, and its keys if it is an object. */
function* shapesOf(value, path) {
  const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value
  const isById = path.endsWith(".agentsStates")
  yield [`${path}: ${type}`, type === "object" && !isById ? Object.keys(value) : []]
  if (type !== "object" && type !== "array") return
  for (const [key, inner] of Object.entries(value)) {
    yield* shapesOf(inner, `${path}.${type === "array" || isById ? "*" : key}`)
  }
}

const real = new Map()
for (const frame of recordings.flatMap(({ frames }) => frames)) {
  for (const [place, keys] of shapesOf(frame, kindOf(frame))) {
    real.set(place, (real.get(place) ?? new Map()).set(keys.join(), keys))
  }
}

function isSubsequence(some, all) {
  let from = 0
  return some.every((one) => (from = all.indexOf(one, from) + 1) > 0)
}

const unrecorded = (frames) => [
  ...new Set(
    frames
      .flatMap((frame) => [...shapesOf(frame, kindOf(frame))])
      .filter(([place, keys]) => ![...(real.get(place)?.values() ?? [])].some((all) => isSubsequence(keys, all)))
      .map(([place, keys]) => `${place} ${keys}`),
  ),
]

it("the comparison with recordings sees a made-up field, a wrong type and a wrong key order", () => {
  const { method, params, emittedAtMs } = scenario().build(codexV2).frames[1]
  expect(unrecorded([{ method, params, emittedAtMs }])).toEqual([])
  expect(unrecorded([{ method, params, madeUp: 1 }])).not.toEqual([])
  expect(unrecorded([{ method, params, emittedAtMs: "now" }])).not.toEqual([])
  expect(unrecorded([{ params, method, emittedAtMs }])).not.toEqual([])
})

describe.each(FORMS)("$form.name", (provider) => {
  const { form, adapter, like } = provider

  it("writes only fields that a recorded frame of that kind has, with its types and key order", () => {
    expect(unrecorded(everything().build(form).frames)).toEqual([])
  })

  it("writes a child's life in the order of a recording", () => {
    const script = scenario().spawn("a")
    if (adapter === claude) script.tool("a", "ls")
    script.spend("a", tokens(100))
    const isOfRoot = (frame) => frame.type === "result" || frame.parent_tool_use_id === null
    const { frames } = script.complete("a").endTurn().build(form)
    // Claude's root goes on beside a background child, in an order that timing decides.
    const written = frames.filter((frame) => form !== claudeBackground || !isOfRoot(frame)).map(kindOf)
    const recorded = recordings.find(({ name }) => name === like).frames.map(kindOf)
    // So does timing decide where a new Codex thread's first `idle` falls.
    const fixed = written.filter((_, index) => index !== written.indexOf("thread/status/changed idle"))
    expect(isSubsequence(fixed, recorded), `${fixed.join("\n")}\n\n${recorded.join("\n")}`).toBe(true)
  })

  it("child, grandchild, the child fails", () => {
    const { get, idOf } = play(nested().complete("g", "Found.").fail("a", "Boom.").endTurn(), provider)
    const rootId = idOf("root")
    expect(get("a")).toMatchObject({ status: "failed", error: "Boom.", parentId: null, rootId, cause: "reported" })
    expect(get("g")).toMatchObject({ status: "completed", result: "Found.", parentId: idOf("a"), rootId })
  })

  it("gives the tree of a script with every step", () => {
    const { rollcall, idOf } = play(everything(), provider)
    expect(rollcall.list().map(({ id, status, run, inferred }) => [id, status, run, inferred])).toEqual([
      [idOf("a"), "interrupted", 2, false],
      [idOf("g"), "completed", 2, false],
      [idOf("late"), "completed", 2, false],
      [idOf("b"), "interrupted", 1, false],
    ])
  })

  it("waits for an approval, and shows what the child did", () => {
    const script = scenario().spawn("a").ask("a", "rm x")
    expect(play(script, provider).get("a")).toMatchObject({ status: "waiting", waitingOn: "approval" })
    const { get, items } = play(script.answer("a", "deny").tool("a", "ls", "x"), provider)
    expect(get("a")).toMatchObject({ status: "running", toolCalls: 2 })
    expect(items.filter(({ kind }) => kind === "tool_result")).toMatchObject([
      { isError: true },
      { isError: false, output: "x" },
    ])
  })

  it("keeps a retrying child at work", () => {
    const { status, activity } = play(scenario().spawn("a").retry("a"), provider).get("a")
    expect(status).toBe("running")
    expect(/Retrying|Reconnecting/.test(activity ?? "")).toBe(form !== claudeBackground)
  })

  it("counts spend as far as the provider tells it", () => {
    const script = scenario().spawn("a").spend("a", tokens(100)).tool("a", "ls").spend("a", tokens(200)).complete("a")
    const outputTokens = adapter === codex ? 30 : form === claudeForeground ? 21 : 2
    const usage = { inputTokens: 300, outputTokens, complete: adapter === codex }
    expect(play(script, provider).get("a").usage).toMatchObject(usage)
  })

  it.each(["complete", "fail", "interrupt"])("shows a late child, and its own, only once it registers: %s", (end) => {
    const script = scenario().spawn("a", { late: true }).spawn("g", { parent: "a" }).complete("g")[end]("a")
    expect(play(script, provider).rollcall.list()).toEqual([])
    const { events, get, idOf } = play(script.register("a"), provider)
    const ofChild = events.filter(({ type, subagent }) => subagent.id === idOf("a") && type !== "updated")
    expect(ofChild.map(({ type }) => type)).toEqual(["started", "ended"])
    expect(get("a").status).toBe({ complete: "completed", fail: "failed", interrupt: "interrupted" }[end])
    expect(get("g")).toMatchObject({ status: "completed", parentId: idOf("a") })
  })

  it("lets children outlive their parents, where the provider does", () => {
    const script = nested().fail("a").endTurn()
    if (form === claudeForeground) {
      const message = 'Step 3 (fail "a") is impossible: on Claude foreground, "a" is blocked until its foreground child'
      expect(() => script.build(form)).toThrow(message)
      expect(play(nested().interrupt("a"), provider).get("g").status).toBe("interrupted")
      expect(() => nested().interrupt("a").complete("g").build(form)).toThrow('"g" has ended')
      return
    }
    expect(play(script, provider).get("g").status).toBe("running")
    const { rollcall, idOf } = play(script.complete("g"), provider)
    expect(rollcall.isSettled(idOf("root"))).toBe(true)
  })

  it("gives the same bytes each time, only adds to them, and shares no id between seeds", () => {
    const script = everything()
    const { text } = script.build(form)
    expect(everything().build(form).text).toBe(text)
    expect(script.startTurn().build(form).text.startsWith(text)).toBe(true)
    const other = script.build(form, { seed: 1 })
    for (const name of ["root", "a", "g"]) expect(text).not.toContain(other.idOf(name))
  })
})
