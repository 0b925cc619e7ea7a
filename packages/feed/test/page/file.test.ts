// What a saved page holds, and what it must not.

import { createRollcall, manualClock } from "@agent-rollcall/core"
import { homedir } from "node:os"
import { expect, it } from "vitest"
import { recordPage } from "../../src/page/document.ts"
import { tree } from "../feed-harness.ts"

const KEY = `ghp_${"a1B2c3D4e5".repeat(3)}F6g7H8`

/** Each child says `textOf(id)` in every place that a file has for text. */
function recorded(textOf, ids = ["a"], cwd = "/srv/clients/shop") {
  const prices = { small: { input: 1, output: 1 } }
  const guard = { tokensPerChild: 5, action: "notify" }
  const own = tree(createRollcall({ clock: manualClock(1000), prices, guard }))
  const page = recordPage(own.rollcall)
  const { push, spawn, run, task, spend } = own
  const show = (id, item) => push({ type: "output", id, item })
  push({ type: "root", id: "root" })
  push({ type: "describe", id: "root", title: textOf("root"), prompt: textOf("root"), cwd })
  run("root", "t1")
  for (const id of ids) {
    const text = textOf(id)
    spawn(id, "root", { name: text, prompt: text, model: "small", cwd })
    push({ type: "describe", id, summary: text, phase: text })
    show(id, { kind: "text", id: "t", role: "assistant", text })
    show(id, { kind: "tool_call", id: "c", name: "Bash", input: { command: text, [text]: [text] } })
    show(id, { kind: "tool_result", id: "c", output: text, isError: false })
    push({ type: "thought", id, item: { kind: "plan", id: "p", text, steps: [{ text, status: "pending" }] } })
    push({ type: "task", id, taskId: `shell-${id}`, status: "running", kind: "shell", description: text })
    spend(id, 1000)
    push({ type: "report", id, status: "failed", error: text })
    run(id, "t2")
    push({ type: "report", id, status: "completed", result: text })
  }
  push({ type: "report", id: "root", status: "completed", result: ids.map(textOf).join() })
  return { ...own, page, show, task }
}

function dataOf(html) {
  const [children, overview] = [...html.matchAll(/application\/json"[^>]*>(.*?)<\/script>/g)].map(([, json]) =>
    JSON.parse(json),
  )
  return { children, ...overview, json: JSON.stringify([children, overview, /<title>.*/.exec(html)[0]]) }
}

const count = (text, part) => text.split(part).length - 1

it("holds roots, tasks, trips, costs, earlier runs and plans", () => {
  const { children, roots, tasks, trips } = dataOf(recorded((id) => `Words of ${id}`).page.html())
  const [{ subagent, items, gap }] = children
  expect(subagent).toMatchObject({ estimatedCostUsd: 0.001, earlierRuns: [{ error: "Words of a" }], cwd: "shop" })
  expect([items.map(({ item }) => item.kind), gap]).toEqual([["text", "tool_call", "tool_result", "plan"], null])
  expect(roots).toMatchObject([{ title: "Words of root", cwd: "shop", tree: { estimatedCostUsd: 0.001 } }])
  expect([tasks, trips]).toMatchObject([[{ description: "Words of a" }], [{ subagentId: "a" }]])
})

it.each([
  ["a key", KEY, "[masked-1]"],
  ["a given secret", "correct-horse-battery", "[masked-1]"],
  ["the home", `${homedir()}/notes`, "~/notes"],
  ["a working folder", "/srv/clients/shop/cart.ts", "…/shop/cart.ts"],
])("masks %s in every place, the same each time, unless told not to", (_, secret, standIn) => {
  const { page } = recorded(() => `See ${secret} now`)
  const options = { title: `Of ${secret}`, secrets: ["correct-horse-battery"] }
  const [masked, plain] = [dataOf(page.html(options)), dataOf(page.html({ ...options, mask: false }))]
  expect(count(plain.json, secret)).toBeGreaterThan(15)
  expect([count(masked.json, secret), count(masked.json, standIn)]).toEqual([0, count(plain.json, secret)])
  expect([masked.notes, plain.notes].join("|")).toMatch(/^Secrets are masked.*\|Secrets are not masked/)
  expect(page.html(options)).toBe(page.html(options))
})

it("masks another user's home, a secret that is named only later or is cut short, and input of any depth", () => {
  const { page, show, spawn } = recorded(() => "In /Users/ada/.ssh is plain-looking-value", ["a"], "/Users/ada")
  spawn("b")
  const deep = JSON.parse(`${"[".repeat(2000)}"${KEY}"${"]".repeat(2000)}`)
  show("b", { kind: "tool_call", id: "1", name: "Login", input: { password: "plain-looking-value" } })
  show("b", { kind: "tool_call", id: "2", name: "Deep", input: deep })
  show("b", { kind: "tool_result", id: "2", output: `${" ".repeat(16_384 - 14)}${KEY}`, isError: false })
  const { json, children } = dataOf(page.html())
  expect(json).not.toMatch(/ada|plain-looking|a1B2/)
  expect(children[1]).toMatchObject({ items: { length: 3 }, gap: "partly_kept" })
})

it("blanks all prose, and keeps what the page has to read", () => {
  const { page } = recorded((id) => `Words of ${id}`)
  const [blanked, plain] = [dataOf(page.html({ blankProse: true })), dataOf(page.html())]
  const prose = /"(Words of \w+|\[blanked\]\d*)"/g
  expect(blanked.json).not.toMatch(/Words|shop/)
  const shapeOf = ({ children, roots, tasks, trips }) =>
    JSON.stringify([children, roots, tasks, trips]).replace(prose, "").replaceAll('"shop"', "null")
  expect(shapeOf(blanked)).toBe(shapeOf(plain))
  expect(blanked.notes).toEqual(["Prose is blanked in this file, and secrets are masked."])
})

it("holds nothing of what a filter leaves out, in any list or total, and says how it was filtered", () => {
  const { page, show, push, spawn, task } = recorded((id) => `Words of ${id}`, ["kept", "private"])
  spawn("private-too", "private-root")
  task("root", "private-shell")
  show("kept", { kind: "tool_call", id: "spawn", name: "Agent", input: "A private prompt" })
  push({ type: "register", id: "private-below", parentId: "kept", spawnCallId: "spawn" })
  const isKept = ({ id }) => !id.startsWith("private")
  expect(dataOf(page.html()).json).toContain("A private prompt")
  const { json, roots, tasks, notes } = dataOf(page.html({ include: isKept, includeTask: isKept, filteredBy: "owner" }))
  expect(json).not.toContain("private")
  const tree = { usage: { inputTokens: 1000, complete: false }, estimatedCostUsd: 0.001 }
  expect([roots, tasks]).toMatchObject([[{ subagentCount: 1, tree }], [{ id: "shell-kept" }]])
  expect(notes[0]).toMatch(/^Filtered by owner: /)
  expect(dataOf(page.html({ include: isKept })).notes[0]).toMatch(/^Filtered: /)
  expect(dataOf(page.html({ include: () => true })).notes).toHaveLength(1)
})
