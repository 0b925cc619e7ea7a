// A host over the real tables, which it reaches through a `faults` of its own. With that, a test gets in between.

import * as Effect from "effect/Effect"
import { expect, onTestFinished } from "vitest"
import { openHost } from "../src/host.ts"
import { StoreFailed } from "../src/index.ts"
import { durableRollcall } from "../src/promises.ts"
import { adapter, report, shell } from "./provider.ts"

export const failWith = (fault) => () => Effect.fail(new StoreFailed(fault, `The database says: ${fault}.`))
export const hang = () => Effect.never
export const ids = (subagents) => subagents.map(({ id }) => id)
export const seqs = (events) => events.map(({ seq }) => seq)
export const upTo = (last, first = 1) => Array.from({ length: last - first + 1 }, (_, index) => first + index)
export const lines = (events) => events.map(({ type, subagent }) => `${type} ${subagent.id} ${subagent.status}`)
export const eventually = (read) => expect.poll(read, { timeout: 15_000, interval: 20 })

export async function collect(iterable, count = Infinity) {
  const values = []
  for await (const value of iterable) if (values.push(value) === count) break
  return values
}

/** Holds every query back until the function that it returns is called. */
export function outage(faults) {
  const gate = Effect.unsafeMakeLatch()
  faults.all = gate.whenOpen
  return () => gate.unsafeOpen()
}

export async function testHost(where, options = {}) {
  const [faults, errors, events, diagnostics, asked] = [{}, [], [], [], []]
  const through = (name, query) => Effect.suspend(() => (faults[name] ?? faults.all)?.(query) ?? query)
  const wrap = ([name, member]) => [
    name,
    typeof member === "function" ? (...args) => through(name, member(...args)) : through(name, member),
  ]
  const rollcall = await durableRollcall(
    openHost({ ...where, onError: (error) => errors.push(error), ...options }, (tables) =>
      Object.fromEntries(Object.entries(tables).map(wrap)),
    ),
  )
  onTestFinished(() => {
    delete faults.all
    return rollcall.close().catch(() => {})
  })
  rollcall.subscribe((event) => void events.push(event))
  rollcall.onDiagnostic(({ code }) => void diagnostics.push(code))
  const obey = async (method, { id, owner }) => {
    asked.push(id)
    connection.push(method === "stopTask" ? shell(owner.id, id, "interrupted") : report(id, "interrupted"))
  }
  const connection = rollcall.attach(adapter, { request: obey, ...options.attach })
  const push = (...frames) => frames.forEach((frame) => connection.push(frame))
  const write = (...frames) => (push(...frames), rollcall.flush())
  return { rollcall, store: rollcall.store, connection, faults, errors, events, diagnostics, asked, push, write }
}
