// The core's side of a store, against the simplest store that keeps the contract.

import { readFileSync } from "node:fs"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { createJournaled, recoverRow } from "@agent-rollcall/core/internal"
import { describe, expect, test } from "vitest"
import { recordings } from "./support/recordings.ts"
import { sampleOf } from "../checks/long.ts"

const keyOf = ({ provider, prefix, id }) => JSON.stringify([provider, prefix, id])

function memoryStore() {
  const rows = new Map()
  const log = []

  function host(options = {}) {
    let isDue = false
    let largest = 0
    const [rollcall, journal] = createJournaled(options, {
      seq: log.length,
      wake() {
        if (!isDue) setImmediate(work)
        isDue = true
      },
    })
    function work() {
      isDue = false
      largest = Math.max(largest, journal.size)
      for (let batch = journal.take(); batch !== null; batch = journal.hasRest ? journal.take() : null) {
        const first = log.length + 1
        log.push(...batch.events)
        for (const row of batch.rows) if (!row.isStandIn || !rows.has(keyOf(row))) rows.set(keyOf(row), row)
        journal.committed(first)
      }
      const wanted = journal.wanted()
      const rootIds = wanted.map((root) => rows.get(keyOf(root))?.rootId ?? root.rootId)
      const trees = [...rows.values()].filter(({ rootId }) => rootIds.includes(rootId))
      if (wanted.length > 0) journal.loaded(wanted, { position: { seq: log.length, version: 0 }, rows: trees })
    }
    return { rollcall, journal, work, largest: () => largest }
  }

  function recover() {
    for (const [key, busy] of [...rows].filter(([, { isBusy }]) => isBusy)) {
      const { row, event } = recoverRow(busy, 1)
      rows.set(key, row)
      if (event !== null) log.push(event)
    }
  }

  const roots = () => [...rows.values()].filter(({ record }) => record === null)
  return { host, recover, log, roots, records: () => [...rows.values()].flatMap(({ record }) => record ?? []) }
}

async function feed(rollcall, adapter, frames, { end = true } = {}) {
  const connection = rollcall.attach(adapter, { time: "wire" })
  const tags = frames.map((frame) => connection.push(frame))
  if (end) connection.end()
  await rollcall.flush()
  return tags
}

const named = (name) => recordings.find((recording) => recording.name === name)
const outcomes = (subagents) =>
  subagents.map(({ id, parentId, rootId, status, run, usage }) => [
    [id, parentId, rootId, status, run],
    [usage.inputTokens, usage.outputTokens],
  ])

describe.each(sampleOf(recordings, 10))("$name", ({ adapter, frames }) => {
  test("gives the same events with a store, and a second replay gives none", async () => {
    const plain = createRollcall()
    const expected = []
    plain.subscribe((event) => expected.push(event))
    const plainTags = await feed(plain, adapter, frames)

    const store = memoryStore()
    const { rollcall } = store.host()
    const events = []
    rollcall.subscribe((event) => events.push(event))
    const tags = await feed(rollcall, adapter, frames)
    expect(events).toEqual(expected)
    expect(store.records()).toEqual(plain.list())
    expect(tags).toEqual(plainTags)

    const again = store.host().rollcall
    await feed(again, adapter, frames)
    expect(store.log.slice(expected.length)).toEqual([])
    expect(again.list()).toEqual(plain.list())
  })

  test("after a crash at any frame, a host that sees it all counts no run and no token twice", async () => {
    const plain = createRollcall()
    await feed(plain, adapter, frames)
    // Only a report corrects what recovery inferred.
    const isKnown = ({ id }) => !plain.get(id).inferred
    for (let cut = 1; cut < frames.length; cut++) {
      const store = memoryStore()
      await feed(store.host().rollcall, adapter, frames.slice(0, cut), { end: false })
      store.recover()
      expect(store.records().filter(({ cause }) => cause === null)).toEqual([])
      await feed(store.host().rollcall, adapter, frames)
      expect(outcomes(store.records().filter(isKnown)), `cut at ${cut}`).toEqual(outcomes(plain.list().filter(isKnown)))
    }
  })

  test("a resumed tree comes to the same log, however late it is loaded", async () => {
    async function resume(cut, from, isLoadedAt) {
      const store = memoryStore()
      await feed(store.host().rollcall, adapter, frames.slice(0, cut), { end: false })
      store.recover()
      const { rollcall, work } = store.host()
      const items = []
      rollcall.onItem((item) => items.push(item))
      const connection = rollcall.attach(adapter, { time: "wire" })
      for (const { id, rootId } of store.roots()) connection.declareRoot(id, `${rootId} again`)
      for (const [index, frame] of frames.slice(from).entries()) {
        if (isLoadedAt(index)) work()
        connection.push(frame)
      }
      connection.end()
      await rollcall.flush()
      const byChild = (a, b) => (a.subagent?.id ?? a.subagentId).localeCompare(b.subagent?.id ?? b.subagentId)
      return { log: store.log.toSorted(byChild), list: rollcall.list(), items: items.toSorted(byChild) }
    }
    for (let cut = 1; cut < frames.length; cut += Math.ceil(frames.length / 8)) {
      for (const from of [0, cut]) {
        const atOnce = await resume(cut, from, () => true)
        expect(await resume(cut, from, () => false), `cut at ${cut}, from ${from}`).toEqual(atOnce)
        expect(await resume(cut, from, (index) => index === 9), `cut at ${cut}, from ${from}`).toEqual(atOnce)
      }
    }
  })
})

test("an event is delivered, and shown in a view, only once it is committed", async () => {
  const { rollcall } = memoryStore().host()
  const { frames } = named("codex/v2-single")
  const connection = rollcall.attach(codex)
  frames.slice(0, 5).forEach(connection.push)
  await rollcall.flush()
  frames.slice(5).forEach(connection.push)
  const seen = []
  rollcall.subscribe(({ seq }) => seen.push(seq), { onView: (view) => seen.push(view) })
  expect(rollcall.list()).toHaveLength(1)
  expect(seen).toEqual([{ seq: 0, subagents: [] }])
  await rollcall.flush()
  expect(seen.slice(1, 3)).toEqual([1, 2])
})

test("a tree has not settled until the store has been asked for more of it", async () => {
  const { rollcall } = memoryStore().host()
  const connection = rollcall.attach(codex)
  const { rootId } = named("codex/v2-single")
    .frames.map((frame) => connection.push(frame))
    .at(-1)
  expect(rollcall.isSettled(rootId)).toBe(false)
  expect(await rollcall.settled(rootId)).toMatchObject([{ status: "completed" }])
})

test("a conversation that is resumed under its id from after /clear keeps its root", async () => {
  const store = memoryStore()
  const { frames } = named("claude/clear")
  await feed(store.host().rollcall, claude, frames)
  const [{ rootId }] = store.records()
  const { session_id } = frames.at(-1)
  expect(session_id).not.toBe(rootId)

  const started = { type: "system", subtype: "task_started", task_id: "new", task_type: "local_agent", session_id }
  await feed(store.host().rollcall, claude, [started])
  expect(store.records().map((subagent) => subagent.rootId)).toEqual([rootId, rootId])
})

test("replay waits for a store that is full", async () => {
  const text = readFileSync("recordings/codex/v2-nested.jsonl", "utf8")
  const copies = Array.from({ length: 100 }, (_, n) => text.replaceAll("01a2ab86", String(n).padStart(8, "0")))
  const store = memoryStore()
  const { rollcall, largest } = store.host({ limits: { uncommitted: 100 } })
  await replay(rollcall, copies.join(""), { adapters: [codex] })
  expect(store.records().filter(({ status }) => status === "completed")).toHaveLength(200)
  expect(largest()).toBeLessThan(1000)
})

test("when the store fails, flush says so and the tree carries on", async () => {
  const { rollcall, journal } = memoryStore().host()
  const told = []
  rollcall.subscribe((event) => told.push(event))
  rollcall.onDiagnostic(({ code }) => told.push(code))
  named("codex/v2-single").frames.forEach(rollcall.attach(codex).push)
  const flushed = rollcall.flush()
  journal.failed(new Error("The disk is gone."))
  await expect(flushed).rejects.toThrow("The disk is gone.")
  expect(rollcall.list()).toMatchObject([{ status: "completed" }])
  expect(told).toEqual(["store_failed"])
})
