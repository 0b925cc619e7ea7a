import { expect, test } from "vitest"
import { setUp, VERSIONS } from "./harness.ts"

test.each(VERSIONS)("resume lists the archived children of a Codex %s root", async (version) => {
  const { spawn, model, watch } = await setUp(version, {
    root: [{ spawn: ["shelved"] }, { wait: ["shelved"] }, { spawn: ["kept"] }, { wait: ["kept"] }],
    shelved: [{ spawn: ["below"] }, { wait: ["below"] }],
  })
  const client = await spawn()
  const thread = await client.start()
  await thread.send("Delegate.").then(thread.settled)
  await client.request("thread/archive", { threadId: model.threadIdOf("shelved") })
  await client.close()

  const later = watch()
  await (await later.spawn()).resume(thread.threadId)
  for (const name of ["shelved", "below", "kept"]) {
    expect(later.child(name)).toMatchObject({ status: "completed", result: `${name} is done.` })
  }
  expect(later.child("below")?.parentId).toBe(model.threadIdOf("shelved"))
  expect(later.diagnostics).toEqual([])
})
