// Each run is recorded, and must replay to what it showed live. KEEP_RECORDINGS=1 writes them to `recordings/acp`.

import { copyFileSync, createReadStream } from "node:fs"
import { join } from "node:path"
import { acp } from "@agent-rollcall/acp-adapter"
import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { createRecorder } from "@agent-rollcall/testkit"
import { describe, expect, test } from "vitest"
import { latch } from "../codex/harness.ts"
import type { Scripts } from "../support/codex.ts"
import { processTree, stillRunning } from "../support/processes.ts"
import { PROTOCOLS, setUp } from "./harness.ts"

/** A recording reads the clock by itself, and has `~` for the home folder. */
const untimed = (rollcall: Rollcall, home: string): unknown =>
  JSON.parse(JSON.stringify(rollcall.list()).replaceAll(home, "~"), (key, value) =>
    key.endsWith("At") ? undefined : value,
  )

describe.each(PROTOCOLS)("ACP v%i", (protocolVersion) => {
  async function record(name: string, scripts: Scripts) {
    const scene = await setUp("v2", scripts)
    const home = scene.options.env.HOME!
    const path = join(home, "run.jsonl")
    const recorder = createRecorder(path)
    const client = await scene.spawn({ protocolVersion, record: recorder })

    async function expectSameReplay() {
      await client.close()
      recorder.close()
      const replayed = createRollcall()
      await replay(replayed, createReadStream(path), { adapters: [acp] })
      expect(untimed(replayed, home)).toEqual(untimed(scene.rollcall, home))
      expect(scene.diagnostics).toEqual([])
      if (!process.env.KEEP_RECORDINGS) return
      const kept = new URL(`../../../recordings/acp/v${protocolVersion}-${name}.jsonl`, import.meta.url)
      copyFileSync(path, kept)
    }

    return { ...scene, client, thread: await client.start({ rootId: "mine" }), expectSameReplay }
  }

  test("children complete, nest and fail", async () => {
    const { thread, child, rollcall, expectSameReplay } = await record("nested", {
      root: [{ spawn: ["nester", "failer"] }, { wait: ["nester"] }],
      nester: [{ spawn: ["leaf"] }, { wait: ["leaf"] }],
      leaf: [{ shell: "echo hello" }, { text: "A leaf.", after: 200 }],
      failer: [{ http: 400 }],
    })
    const turn = await thread.send("Delegate.")
    expect(turn).toMatchObject({ status: "completed", result: "root is done.", rootId: "mine" })
    await thread.settled()
    expect(rollcall.list({ rootId: "mine" })).toHaveLength(3)
    expect(child("nester")).toMatchObject({ status: "completed", result: "nester is done.", model: "gpt-6.3-astra" })
    expect(child("leaf")).toMatchObject({
      status: "completed",
      result: "A leaf.",
      parentId: child("nester")?.id,
      rootTurnId: turn.id,
      toolCalls: 1,
    })
    expect(child("failer")).toMatchObject({ status: "failed", error: expect.stringContaining("Scripted HTTP 400") })
    await expectSameReplay()
  })

  test("a follow-up is a second run", async () => {
    // A child that ends during its parent's turn can cost the parent a step of its script.
    const sent = latch()
    const { thread, child, expectSameReplay } = await record("follow-up", {
      root: [{ spawn: ["helper"] }, { text: "Sent." }, { followUp: "helper" }, { wait: ["helper"] }],
      helper: [
        { text: "First.", after: sent.after },
        { text: "Second.", after: 200 },
      ],
    })
    await thread.send("Delegate.").then(sent.open).then(thread.settled)
    const { id } = await thread.send("Again.").then(thread.settled)
    expect(child("helper")).toMatchObject({ status: "completed", run: 2, result: "Second.", rootTurnId: id })
    await expectSameReplay()
  })

  const HANGING: Scripts = {
    root: [{ spawn: ["nester"] }, { hang: true }],
    nester: [{ spawn: ["leaf"] }, { hang: true }],
    leaf: [{ hang: true }],
  }

  test("Stop ends the whole tree, and its children's model calls", async () => {
    const { thread, openChildren, rollcall, expectSameReplay } = await record("stop", HANGING)
    const turn = thread.send("Delegate.")
    await expect.poll(() => [openChildren(), rollcall.list().length]).toEqual([["leaf", "nester"], 2])
    const { confirmed, unconfirmed } = await thread.stop()
    expect([confirmed.length, unconfirmed]).toEqual([3, []])
    const stopped = { status: "interrupted", cause: "reported" }
    expect([await turn, ...rollcall.list()]).toMatchObject([stopped, stopped, stopped])
    await expect.poll(openChildren).toEqual([])
    await expectSameReplay()
  })

  test("SIGKILL ends the children at once, and leaves no process", async () => {
    const { thread, client, openChildren, rollcall, expectSameReplay } = await record("sigkill", HANGING)
    const turn = thread.send("Delegate.")
    await expect.poll(() => [openChildren(), rollcall.list().length]).toEqual([["leaf", "nester"], 2])
    const pids = processTree(client.pid)
    process.kill(client.pid, "SIGKILL")
    const killed = { status: "interrupted", cause: "process_exited", error: expect.stringContaining("SIGKILL") }
    expect([await turn, ...rollcall.list()]).toMatchObject([killed, killed, killed])
    await expect.poll(() => stillRunning(pids)).toEqual([])
    await expectSameReplay()
  })
})
