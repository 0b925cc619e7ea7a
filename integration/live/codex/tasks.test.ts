import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { connectCodex } from "@agent-rollcall/codex-adapter"
import type { Rollcall } from "@agent-rollcall/core"
import { expect, onTestFinished, test } from "vitest"
import { listeningCodex, TOKEN } from "../support/codex-socket.ts"
import { stillRunning } from "../support/processes.ts"
import { exec, latch, setUp, VERSIONS } from "./harness.ts"
import { readSaved } from "./spend.ts"

/** It runs until a file `NAME.stop` is made. */
const server = (name: string) => `echo $$ >${name}; until [ -e ${name}.stop ]; do sleep 0.05; done`

const statuses = (rollcall: Rollcall) =>
  Object.fromEntries(rollcall.tasks().map(({ description, status }) => [/>(\w+)/.exec(description ?? "")?.[1], status]))

function processesIn(cwd: string) {
  const pidsOf = (name: string) => (existsSync(join(cwd, name)) ? [Number(readFileSync(join(cwd, name), "utf8"))] : [])
  return {
    running: (...names: Array<string>) => names.filter((name) => stillRunning(pidsOf(name).filter(Boolean)).length > 0),
    end: (name: string) => writeFileSync(join(cwd, `${name}.stop`), ""),
  }
}

test.each(VERSIONS)("Codex %s lists shells with their owners, and stops one of them alone", async (version) => {
  const escalated = { sandbox_permissions: "require_escalated", justification: "It is scripted." }
  const { rollcall, spawn, child, options, diagnostics } = await setUp(version, {
    root: [{ spawn: ["kid"] }, { wait: ["kid"] }, exec(server("roots"))],
    kid: [
      exec("echo quick", 30_000),
      exec(server("one")),
      exec(server("two")),
      exec(server("approved"), 250, escalated),
    ],
  })
  const { running, end } = processesIn(options.cwd)
  const client = await spawn({ onRequest: () => "allow" })
  const thread = await client.start({ params: { approvalPolicy: "on-request" } })
  await thread.send("Delegate.").then(thread.settled)
  const taskOf = (name: string) => rollcall.tasks().find(({ description }) => description === server(name))
  expect(statuses(rollcall)).toEqual({ one: "running", two: "running", approved: "running", roots: "running" })
  expect(taskOf("one")).toMatchObject({ ownerId: child("kid")?.id, kind: "shell", can: { stop: true } })
  expect(taskOf("roots")).toMatchObject({ ownerId: thread.id })
  expect(rollcall.root(thread.id)).toMatchObject({ state: "monitoring", taskCount: 4, subagentCount: 1 })
  await expect.poll(() => running("one", "two", "approved", "roots")).toHaveLength(4)

  for (const name of ["one", "approved"]) {
    const id = taskOf(name)?.id ?? ""
    expect(await rollcall.stop(id)).toEqual({ confirmed: [id], unconfirmed: [] })
    await expect.poll(() => taskOf(name)).toMatchObject({ status: "interrupted", cause: "reported", stoppedBy: "app" })
  }
  await expect.poll(() => running("one", "two", "approved", "roots")).toEqual(["two", "roots"])
  end("two")
  await expect.poll(() => taskOf("two")).toMatchObject({ status: "completed", stoppedBy: null })
  await thread.stop()
  await expect.poll(() => [rollcall.root(thread.id)?.state, running("roots")]).toEqual(["idle", []])
  const ends = { one: "interrupted", two: "completed", approved: "interrupted", roots: "interrupted" }
  expect([statuses(rollcall), diagnostics]).toEqual([ends, []])
  await client.close()
  expect(statuses((await readSaved(options)).rollcall)).toEqual(ends)
})

test("a Stop of a child ends its shells, and the command that it was waiting for", async () => {
  const { rollcall, spawn, child, options } = await setUp("v1", {
    root: [exec(server("roots")), { spawn: ["kid"] }],
    kid: [exec(server("left")), exec(server("awaited"), 30_000)],
  })
  const { running } = processesIn(options.cwd)
  const thread = await (await spawn()).start()
  await thread.send("Delegate.")
  await expect.poll(() => [running("left", "awaited").length, child("kid")?.toolCalls]).toEqual([2, 2])
  expect(statuses(rollcall)).toEqual({ roots: "running", left: "running" })
  await rollcall.stop(child("kid")?.id ?? "")
  expect(statuses(rollcall)).toEqual({ roots: "running", left: "interrupted", awaited: "interrupted" })
  expect(rollcall.tasks().filter(({ stoppedBy }) => stoppedBy === "app")).toHaveLength(2)
  await expect.poll(() => running("roots", "left", "awaited")).toEqual(["roots"])
  await thread.close()
  await expect.poll(() => [statuses(rollcall).roots, running("roots")]).toEqual(["interrupted", []])
})

test("a reconnect finds the shells that ended and began in the gap, and the items that it missed", async () => {
  const gap = latch()
  const { watch, options, model } = await setUp("v1", {
    root: [{ spawn: ["kid"] }],
    kid: [exec(server("early")), { ...exec(server("late")), after: gap.after }],
  })
  const { rollcall, child } = watch({ transcripts: true })
  const { running, end } = processesIn(options.cwd)
  const line = await listeningCodex(options)
  onTestFinished(line.close)
  const client = await connectCodex(rollcall, {
    url: line.url,
    token: TOKEN,
    reconnectDelayMs: 5,
    reconnectAttempts: Infinity,
  })
  onTestFinished(client.close)
  const thread = await client.start()
  await thread.send("Delegate.")
  await expect.poll(() => [statuses(rollcall), running("early")]).toEqual([{ early: "running" }, ["early"]])
  line.cut()
  end("early")
  await expect.poll(() => running("early")).toEqual([])
  gap.open()
  await expect.poll(() => model.requests.filter(({ agent }) => agent === "kid")).toHaveLength(3)
  line.mend()
  await expect.poll(() => statuses(rollcall)).toEqual({ early: "unknown", late: "running" })
  await thread.settled()
  await rollcall.stop(rollcall.tasks().find(({ status }) => status === "running")?.id ?? "")
  await expect.poll(() => running("late")).toEqual([])
  const kinds = async () => (await rollcall.transcript(child("kid")?.id ?? "")).items.map(({ kind }) => kind).sort()
  await expect.poll(kinds).toEqual(["text", "text", "tool_call", "tool_call", "tool_result", "tool_result"])
})
