// What the files of the real binary show when a child spends unseen, or its process is killed.

import { claude, spawnClaude } from "@agent-rollcall/claude-adapter"
import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { agent, type ClaudeSandbox, promptFor, say, shell, use } from "../support/claude.ts"
import { connect, scene } from "./harness.ts"

function rootFileOf({ options }: ClaudeSandbox): string {
  const projects = join(options.env.CLAUDE_CONFIG_DIR ?? "", "projects")
  const names = readdirSync(projects, { recursive: true, encoding: "utf8" })
  return join(projects, names.find((name) => /-[\da-f]{12}\.jsonl$/.test(name)) ?? "")
}

async function savedIn(sandbox: ClaudeSandbox) {
  const rollcall = createRollcall()
  await replayPath(rollcall, rootFileOf(sandbox), { adapters: [claude] })
  return Object.fromEntries(rollcall.list().map((child) => [child.name, child]))
}

const work = [shell("true", "foreground")]

it("calls usage complete only for the child whose every model call is in its file", async () => {
  const names = ["plain", "compacted", "retried", "searching", "silent"]
  const { rollcall, sandbox, model, child } = await scene({
    main: [names.map((name) => agent(name, name === "plain" || name === "compacted" ? "foreground" : "background"))],
    plain: [work, [say("done")]],
    compacted: [work, work, { inputTokens: 150_000, blocks: work }, [say("<summary>It ran true.</summary>")]],
    retried: [work, "cut", [say("done")]],
    searching: [[use("WebSearch", { query: "roll call" })], [say("done")]],
    silent: [work, [], []],
  })
  const env = { ...sandbox.options.env, CLAUDE_CODE_AUTO_COMPACT_WINDOW: "100000" }
  const client = await spawnClaude(rollcall, { ...sandbox.options, env, onRequest: () => "allow" })
  onTestFinished(client.close)
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  await client.close()
  const saved = await savedIn(sandbox)
  const ended = (incompleteReason: string | null) => ({ status: "completed", run: 1, usage: { incompleteReason } })
  expect(saved).toMatchObject({
    plain: ended(null),
    compacted: ended("partly_reported"),
    retried: ended("call_abandoned"),
    searching: ended("partly_reported"),
    silent: { ...ended("partly_reported"), result: null },
  })
  const steps = Object.values(saved).reduce((sum, each) => sum + each.steps, 0)
  expect(model.requests.filter(({ actor }) => actor !== "main").length - steps).toBe(5)
  expect(names.filter((name) => child(name)?.usage.complete)).toEqual(["plain"])
})

it("ends each child that one notice names after a SIGKILL and a resume", async () => {
  const names = ["one", "three", "two"]
  const { client, sandbox, model, child } = await connect({
    main: [
      names.map((name) => agent(name, "background")),
      [say("started")],
      () => [use("SendMessage", { to: child("one")?.id, message: "Go on.", summary: "go on" })],
    ],
    one: ["hang", [say("done")]],
    two: ["hang"],
    three: ["hang"],
  })
  const killed = await client.start()
  await killed.send(promptFor("main"))
  await expect.poll(model.open).toEqual(names)
  await expect.poll(() => readFileSync(rootFileOf(sandbox), "utf8")).toContain('"started"')
  process.kill(killed.pid, "SIGKILL")
  await killed.closed
  expect(Object.values(await savedIn(sandbox)).map(({ status }) => status)).toEqual(names.map(() => "unknown"))

  const resumed = await client.resume(killed.threadId)
  await resumed.send("Carry on.")
  await expect.poll(() => child("one")?.result).toBe("done")
  await resumed.settled()
  await client.close()
  expect(readFileSync(rootFileOf(sandbox), "utf8")).toMatch(/(<task-id>\w+<\/task-id>\\n){3}/)
  const stopped = { status: "interrupted", cause: "reported", run: 1 }
  expect(await savedIn(sandbox)).toMatchObject({
    one: { status: "completed", run: 2, result: "done", usage: { complete: false } },
    two: stopped,
    three: stopped,
  })
})
