import { describe, expect, it } from "vitest"
import { createFeed } from "../src/server/feed.ts"
import { client, live, mounted, raw, tree, until } from "./feed-harness.ts"

async function tenants(authorize) {
  const own = tree()
  const served = await mounted(own.rollcall, { items: true, authorize })
  own.spawn("a", "mine")
  own.spawn("secret-child", "secret")
  return { ...own, ...served }
}

describe.each([
  ["a list", ["mine"]],
  ["a function", (rootId) => rootId !== "secret"],
])("with roots given as %s", (_, roots) => {
  it("tells nothing of another root, in a snapshot, an event, a resumption or a forgetting", async () => {
    const { url, spawn, end, act, cut, rollcall } = await tenants(() => ({ roots }))
    const [own, asking] = [await live(url), await live(url, { rootId: "secret" })]
    act("secret-child", "reading")
    spawn("b", "mine")
    await until(() => own.ids().length === 2)
    cut()
    end("secret-child")
    expect(rollcall.forget("secret")).toBe(true)
    await until(() => own.count("current") === 2 && asking.count("current") === 2)
    expect(JSON.stringify([own.heard, asking.heard])).not.toContain("secret")
    expect([own.ids(), asking.ids()]).toEqual([["a", "b"], []])
  })

  it("answers about what is hidden as about what does not exist", async () => {
    const { url, rollcall } = await tenants(() => ({ roots, canStop: true }))
    const own = await live(url)
    for (const id of ["secret", "secret-child", "nobody", rollcall.createRootUnder("secret-child")]) {
      for (const ask of [own.stop, own.items])
        await expect(ask(id)).rejects.toThrow(`No root or subagent has the id "${id}".`)
    }
    expect(await own.stop("mine")).toEqual({ confirmed: ["mine", "a"], unconfirmed: [] })
    expect([own.getState().subagents[0].status, rollcall.get("secret-child").status]).toEqual([
      "interrupted",
      "running",
    ])
  })
})

it("takes no Stop unless the app allows it", async () => {
  const { url, rollcall } = await tenants(() => ({ roots: "all" }))
  const own = await live(url)
  await expect(own.stop("a")).rejects.toThrow("may not stop")
  expect([own.getState().canStop, rollcall.get("a").status]).toEqual([false, "running"])
})

it("replaces the copy of a client whose rights changed while it was away", async () => {
  let roots = ["mine"]
  const { url, cut } = await tenants(() => ({ roots }))
  const own = await live(url)
  roots = ["secret"]
  cut()
  await until(() => own.count("current") === 2)
  expect(own.ids()).toEqual(["secret-child"])
})

it.each([["all"], [["mine"]]])("stops a root that has no child yet, with the roots %j", async (roots) => {
  const { rollcall, push, run } = tree()
  push({ type: "root", id: "mine" })
  run("mine", "t1")
  const own = await live((await mounted(rollcall, { authorize: () => ({ roots, canStop: true }) })).url)
  expect(await own.stop("mine")).toEqual({ confirmed: ["mine"], unconfirmed: [] })
  await expect(own.stop("nobody")).rejects.toThrow("No root or subagent")
})

it("replaces the copy when a function changes its answer", async () => {
  const allowed = new Set(["mine"])
  const { url, act } = await tenants(() => ({ roots: (rootId) => allowed.has(rootId) }))
  const own = await live(url)
  allowed.clear()
  allowed.add("secret")
  act("a", "unseen")
  await until(() => own.count("current") === 2)
  expect(own.ids()).toEqual(["secret-child"])
  expect(JSON.stringify(own.heard)).not.toContain("unseen")
})

it.each([
  ["request", {}, (own) => expect(own.items("a")).rejects.toThrow("No root or subagent")],
  ["heartbeat", { heartbeatMs: 200 }, () => {}],
])("takes a quiet root away at the next %s", async (_, limits, prompt) => {
  let isAllowed = true
  const { rollcall, spawn } = tree()
  spawn("a")
  const own = await live((await mounted(rollcall, { limits, authorize: () => ({ roots: () => isAllowed }) })).url)
  expect(own.ids()).toEqual(["a"])
  isAllowed = false
  await prompt(own)
  await until(() => own.ids().length === 0)
})

it.each([
  [async () => true, "must answer at once"],
  [() => JSON.parse(""), "JSON"],
])("shows nothing by a function that gives no plain answer, and says why", async (roots, message) => {
  const { url, errors } = await tenants(() => ({ roots }))
  expect((await live(url)).ids()).toEqual([])
  expect(errors).toContainEqual(expect.stringContaining(message))
})

it("tells a client that it is refused and nothing else, and admits it once the app does", async () => {
  let access = null
  const own = client((await tenants(async () => access)).url)
  await own.is("refused")
  expect(own.heard).toEqual([])
  access = { roots: "all" }
  await own.is("live")
})

it.each([
  [() => Promise.reject(new Error("No sessions.")), "No sessions."],
  [() => true, "`authorize` must give"],
  [() => ({ roots: "mine" }), "`authorize` must give"],
])("admits nobody if `authorize` fails (%#)", async (authorize, message) => {
  const { url, errors } = await tenants(authorize)
  const { closed, heard } = raw(url)
  expect([await closed, heard, errors]).toEqual([1011, [], [expect.stringContaining(message)]])
})

it("checks Host and Origin", async () => {
  const options = { hosts: ["App.example"], origins: ["https://ui.example/"] }
  const { url, origin, errors } = await mounted(tree().rollcall, options)
  const admitted = [
    { origin },
    { origin: "https://ui.example" },
    { host: "app.example", origin: "https://app.example" },
  ]
  for (const headers of admitted) await raw(url, { headers }).current()
  const refused = [
    { origin: "https://other.example" },
    { origin: "null" },
    { origin: "http://127.0.0.1:1" },
    { host: "other.example", origin: "http://other.example" },
    { host: "localhost.other.example" },
    { host: "other.example@localhost" },
  ]
  for (const headers of refused) expect(await raw(url, { headers }).closed).toContain("403")
  expect(errors).toHaveLength(refused.length)
})

it.each([
  [{ authorize: undefined }, "needs `authorize`"],
  [{ origins: ["app.example"] }, "An origin looks like"],
  [{ hosts: ["https://app.example"] }, "A host looks like"],
  [{ limits: { bufferedBytes: 0 } }, "must be a whole number"],
  [{ limits: { buffer: 1 } }, 'no limit "buffer"'],
])("names a bad option: %j", (options, message) => {
  expect(() => createFeed(tree().rollcall, { authorize: () => null, ...options })).toThrow(message)
})
