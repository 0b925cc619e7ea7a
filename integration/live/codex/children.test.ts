import { existsSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { latch, setUp, VERSIONS } from "./harness.ts"

describe.each(VERSIONS)("Codex %s", (version) => {
  test("parallel, nested and failing children end right, with the model's own count of tokens", async () => {
    const { spawn, child, exactUsage, diagnostics, rollcall } = await setUp(version, {
      root: [{ spawn: ["nester", "failer"] }, { wait: ["nester"] }],
      nester: [{ spawn: ["leaf"] }, { wait: ["leaf"] }],
      leaf: [{ text: "A leaf.", after: 200 }],
      failer: [{ http: 400 }],
    })
    const thread = await (await spawn()).start({ rootId: "mine" })
    expect(await thread.send("Delegate.")).toMatchObject({
      status: "completed",
      result: "root is done.",
      rootId: "mine",
    })
    expect((await thread.settled()).usage).toMatchObject(exactUsage("root"))

    expect(rollcall.list({ rootId: "mine" })).toHaveLength(3)
    expect(child("nester")).toMatchObject({
      status: "completed",
      result: "nester is done.",
      usage: exactUsage("nester"),
    })
    expect(child("leaf")).toMatchObject({
      status: "completed",
      parentId: child("nester")?.id,
      usage: exactUsage("leaf"),
    })
    expect(child("failer")).toMatchObject({ status: "failed", error: expect.stringContaining("Scripted HTTP 400") })
    // Only thread/read has the nickname, which is capitalised.
    expect(child("leaf")?.nickname).toMatch(/^[A-Z]/)
    expect(diagnostics).toEqual([])
  })

  test("a follow-up is a second run of the same child", async () => {
    // A child that ends during its parent's turn can cost the parent a step of its script.
    const sent = latch()
    const { spawn, child, exactUsage, rollcall } = await setUp(version, {
      root: [{ spawn: ["helper"] }, { text: "Sent." }, { followUp: "helper" }, { wait: ["helper"] }],
      helper: [
        { text: "First.", after: sent.after },
        { text: "Second.", after: 200 },
      ],
    })
    const thread = await (await spawn()).start()
    for (const prompt of ["Delegate.", "Again."]) await thread.send(prompt).then(sent.open).then(thread.settled)
    expect(rollcall.list()).toMatchObject([{ status: "completed", run: 2, result: "Second." }])
    expect(child("helper")?.usage).toMatchObject(exactUsage("helper"))
  })

  test("a root resumed in a new process lists its old children as ended, and follows their new work", async () => {
    const sent = latch()
    const { spawn, watch, child, exactUsage, model } = await setUp(version, {
      root: [
        { spawn: ["helper", "hanger"] },
        { text: "Sent." },
        { reload: "helper" },
        { followUp: "helper" },
        { wait: ["helper"] },
      ],
      helper: [
        { text: "First.", after: sent.after },
        { text: "Second.", after: 200 },
      ],
      hanger: [{ hang: true }],
    })
    const first = await spawn()
    const { threadId, send } = await first.start()
    await send("Delegate.").then(sent.open)
    await expect.poll(() => [model.open(), child("helper")?.status]).toEqual([["hanger"], "completed"])
    process.kill(-first.pid!, "SIGKILL")
    await first.closed

    const later = watch()
    const thread = await (await later.spawn()).resume(threadId)
    expect(later.rollcall.isSettled(thread.id)).toBe(true)
    expect(later.child("helper")).toMatchObject({ status: "completed", result: "First." })
    expect(later.child("hanger")).toMatchObject({ status: "interrupted" })

    await thread.send("Again.").then(thread.settled)
    expect(later.child("helper")).toMatchObject({ run: 2, result: "Second.", usage: exactUsage("helper") })
    expect(later.diagnostics).toEqual([])
  })

  test.each(["allow", "deny", "no handler"] as const)("a child's approval request: %s", async (answer) => {
    const { spawn, child, options } = await setUp(version, {
      root: [{ spawn: ["asker"] }],
      asker: [{ shell: "touch made", escalate: true, after: 100 }],
    })
    const decided = latch()
    const asked: Array<unknown> = []
    const client = await spawn(
      answer === "no handler"
        ? {}
        : { onRequest: (request) => (asked.push(request), decided.after().then(() => answer)) },
    )
    const thread = await client.start({ params: { approvalPolicy: "on-request", sandbox: "read-only" } })
    await thread.send("Delegate.")
    if (answer !== "no handler") {
      await expect
        .poll(() => asked)
        .toMatchObject([{ kind: "approval", summary: expect.stringContaining("touch made") }])
      expect(asked).toMatchObject([{ subagent: { id: child("asker")?.id } }])
      expect(child("asker")).toMatchObject({ status: "waiting", waitingOn: "approval" })
      decided.open()
    }
    await thread.settled()
    expect(child("asker")?.status).toBe("completed")
    expect(existsSync(join(options.cwd, "made"))).toBe(answer === "allow")
  })
})
