// Acme saves a folder for each session, and a file for each thread. Rollcall finds and opens the files, and `saved` only
// says what they mean.

import { deepEqual } from "node:assert/strict"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { test } from "node:test"
import { createRollcall, listSessions, replayPath } from "agent-rollcall"
import { type Adapter, fieldsOf, type SavedSessions, textOf } from "agent-rollcall/adapter"

const saved: SavedSessions = {
  home: (env, userHome) => env.ACME_HOME ?? join(userHome, ".acme"),
  folders: ["sessions"],
  // It gets the first rows of a file, and gives undefined for another provider's.
  identify([first]) {
    const { acmeThread, parent } = fieldsOf(first)
    const id = textOf(acmeThread)
    return id ? { id, parentId: textOf(parent) ?? null, startedAt: null, cwd: null, title: null } : undefined
  },
  // Where the files of this thread's descendants may be.
  familyFolders: (path) => [dirname(path)],
  // It is called once for a session, and then makes a reader for each file.
  open:
    () =>
    ({ id, parentId }) => ({
      opening: [parentId === null ? { type: "root", id } : { type: "register", id, parentId }],
      translate(row) {
        const result = textOf(fieldsOf(row).done)
        return { threadId: id, signals: result ? [{ type: "report", id, status: "completed", result }] : [] }
      },
    }),
}

const acme: Adapter = {
  name: "acme",
  detect: () => false,
  open: () => ({ translate: () => ({ threadId: null, signals: [] }) }),
  saved,
}

test("a saved session is found and read", async (t) => {
  const home = mkdtempSync(join(tmpdir(), "acme-"))
  t.after(() => rmSync(home, { recursive: true }))
  const folder = join(home, "sessions", "monday")
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, "main.jsonl"), '{"acmeThread":"main"}\n')
  writeFileSync(join(folder, "a1.jsonl"), '{"acmeThread":"a1","parent":"main"}\n{"done":"Found it."}\n')

  const rollcall = createRollcall()
  for (const { path } of await listSessions({ adapters: [acme], env: { ACME_HOME: home } })) {
    await replayPath(rollcall, path, { adapters: [acme] })
  }
  deepEqual(
    rollcall.list().map(({ id, status, result }) => [id, status, result]),
    [["a1", "completed", "Found it."]],
  )
})
