import { attachCopilotSession } from "@agent-rollcall/copilot-adapter"
import { approveAll, CopilotClient, RuntimeConnection } from "@github/copilot-sdk"
import { expect, onTestFinished, test } from "vitest"
import { hang, promptOf, spendOf } from "../support/chat-model.ts"
import { bash, scriptedCopilot, task } from "../support/copilot.ts"
import { watch } from "./harness.ts"

test("a session of the SDK shows its tree, takes a message for a child, and stops", async () => {
  const { options, model, close } = await scriptedCopilot({
    root: [{ calls: [task("quick", "sync")] }, { calls: [task("slow")] }, { say: "Done." }],
    quick: [{ say: "One." }, { say: "Two." }],
    slow: [{ calls: [task("deep", "sync")] }],
    deep: [{ calls: [bash("sleep 305", { mode: "async" })] }, hang],
  })
  onTestFinished(close)
  const { bin: path, cwd: workingDirectory, env } = options
  const client = new CopilotClient({ connection: RuntimeConnection.forStdio({ path }), workingDirectory, env })
  onTestFinished(async () => void (await client.stop()))
  const provider = { baseUrl: model.url, apiKey: env.COPILOT_PROVIDER_API_KEY }
  const session = await client.createSession({ model: "scripted", provider, onPermissionRequest: approveAll })

  const { rollcall, diagnostics, child, idOf, ...watched } = watch()
  const connection = attachCopilotSession(rollcall, session, { rootId: "chat" })
  await session.send({ prompt: promptOf("root") })
  await expect.poll(() => rollcall.root("chat")?.turn?.result).toBe("Done.")
  await expect.poll(() => [model.callsOf("deep"), watched.task("sleep 305")?.status]).toEqual([2, "running"])
  expect(child("deep")).toMatchObject({ status: "running", rootId: "chat", parentId: idOf("slow") })
  expect(rollcall.isSettled("chat")).toBe(false)

  await rollcall.send(idOf("quick"), "And?")
  await expect.poll(() => child("quick")).toMatchObject({ run: 2, result: "Two.", usage: spendOf(2) })
  expect(await rollcall.transcript(idOf("quick"))).toMatchObject({ items: { length: 4 }, complete: true })

  const { confirmed, unconfirmed } = await rollcall.stop("chat")
  expect([confirmed, unconfirmed]).toEqual([expect.arrayContaining([idOf("slow"), idOf("deep")]), []])
  expect(watched.task("sleep 305")?.status).toBe("interrupted")
  await expect.poll(() => model.openRequests()).toBe(0)
  connection.end()
  expect(diagnostics).toEqual([])
})
