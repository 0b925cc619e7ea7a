import type { AgentRequest } from "@agent-rollcall/node"
import type { Item } from "@agent-rollcall/core"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { agent, promptFor, say, shell, use } from "../support/claude.ts"
import { connect, held } from "./harness.ts"

it("ends parallel, nested and failing children right", async () => {
  const { client, child, statuses, diagnostics } = await connect({
    main: [[agent("one", "foreground"), agent("two", "foreground"), agent("bad", "foreground")], [say("all done")]],
    one: [[say("one done")]],
    two: [[agent("inner", "foreground")], [say("two done")]],
    inner: [[say("inner done")]],
    bad: ["refuse"],
  })
  const thread = await client.start()
  expect(await thread.send(promptFor("main"))).toMatchObject({ status: "completed", result: "all done" })
  expect(statuses()).toEqual({ one: "completed", two: "completed", inner: "completed", bad: "failed" })
  expect(child("inner")).toMatchObject({ parentId: child("two")?.id, rootId: thread.id, result: "inner done" })
  expect(child("bad")?.error).toContain("The scripted model refuses.")
  expect(diagnostics).toEqual([])
})

it("settles only after the turn that a background child's end wakes", async () => {
  const work = held("found it")
  const { client } = await connect({
    main: [[agent("helper", "background")], [say("started")], [say("the final answer")]],
    helper: [work.step],
  })
  const thread = await client.start()
  expect((await thread.send(promptFor("main"))).result).toBe("started")
  work.release()
  expect((await thread.settled()).result).toBe("the final answer")
})

it("resumes a conversation in a new process, and its child in a second run", async () => {
  const { client, rollcall, child } = await connect({
    main: [
      [agent("helper", "foreground")],
      [say("first")],
      () => [use("SendMessage", { to: child("helper")?.id, message: "Again.", summary: "again" })],
    ],
    helper: [[say("once")], [say("twice")]],
  })
  const first = await client.start()
  await first.send(promptFor("main"))
  await first.close()
  const second = await client.resume(first.threadId)
  expect(second.id).toBe(first.id)
  await second.send("Ask the helper again.")
  await second.settled()
  expect(rollcall.list()).toMatchObject([{ status: "completed", run: 2, result: "twice" }])
})

it("says so when there is no conversation to resume", async () => {
  const { client } = await connect({})
  await expect(client.resume("00000000-0000-4000-8000-000000000000")).rejects.toMatchObject({
    _tag: "ConnectionClosed",
    message: expect.stringContaining("No conversation found"),
  })
})

it("gives a prompt that was sent during a turn its own turn", async () => {
  const first = held("first")
  const { client, model } = await connect({ main: [first.step, [say("second")]] })
  const thread = await client.start()
  const turns = [thread.send(promptFor("main"))]
  await expect.poll(model.open).toEqual(["main"])
  turns.push(thread.send("And then?"))
  first.release()
  expect((await thread.settled()).result).toBe("second")
  expect((await Promise.all(turns)).map(({ result }) => result)).toEqual(["first", "second"])
})

const touching = {
  main: [[agent("helper", "foreground")]],
  helper: [[shell("touch made.txt", "foreground")], [say("tried")]],
}

it("brings a child's approval to the app while the child waits", async () => {
  const asked: Array<AgentRequest> = []
  const { client, sandbox } = await connect(touching, { onRequest: (request) => (asked.push(request), "allow") })
  await (await client.start()).send(promptFor("main"))
  expect(asked).toMatchObject([
    { kind: "approval", summary: "Bash: touch made.txt", subagent: { name: "helper", status: "waiting" } },
  ])
  expect(existsSync(join(sandbox.options.cwd, "made.txt"))).toBe(true)
})

it("declines an approval when there is no handler", async () => {
  const { client, sandbox, statuses } = await connect(touching, { onRequest: undefined })
  await (await client.start()).send(promptFor("main"))
  expect(statuses()).toEqual({ helper: "completed" })
  expect(existsSync(join(sandbox.options.cwd, "made.txt"))).toBe(false)
})

it("passes the answer to a question on to the model", async () => {
  const options = ["Teal", "Red"].map((label) => ({ label, description: label }))
  const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }]
  const kinds: Array<string> = []
  const { client, model } = await connect(
    { main: [[use("AskUserQuestion", { questions })]] },
    {
      onRequest({ kind }) {
        kinds.push(kind)
        return { raw: { behavior: "allow", updatedInput: { questions, answers: { "Which colour?": "Ochre" } } } }
      },
    },
  )
  await (await client.start()).send(promptFor("main"))
  expect(kinds).toEqual(["input"])
  expect(model.requests.at(-1)?.messages).toContain("Ochre")
})

it("gets a foreground child's text when someone listens to items", async () => {
  const { client, rollcall } = await connect({ main: [[agent("helper", "foreground")]], helper: [[say("my words")]] })
  const items: Array<Item> = []
  rollcall.onItem(({ item }) => items.push(item))
  await (await client.start()).send(promptFor("main"))
  expect(items).toContainEqual(expect.objectContaining({ role: "assistant", text: "my words" }))
})
