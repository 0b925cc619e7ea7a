// What must hold for a file that is given by its path, and that the app opens too, whichever library it uses.

import { setImmediate } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { openReader, openRollcall } from "../../src/index.ts"
import { sqlite } from "../databases.ts"
import { flushChildren, keepWriting, notesOf, storedIds, valueOf } from "./app.ts"

/** `connect(path)` opens a connection with the library. */
export const describeSharing = (library, connect) =>
  describe(`a file shared with ${library}`, () => {
    async function expectWhole(db, ids, notes) {
      const reader = await openReader({ db })
      expect(await storedIds(reader).finally(reader.close)).toEqual(ids)
      const fresh = connect(db)
      expect(notesOf(fresh)).toEqual(notes)
      expect(valueOf(fresh, "PRAGMA integrity_check")).toBe("ok")
    }

    it.each(["wal", "delete"])("loses nothing when the app opens it first, in %s mode", async (mode) => {
      const { db } = sqlite.fresh()
      const app = connect(db)
      app.exec(`PRAGMA journal_mode = ${mode}`)
      const finish = keepWriting(app)
      const rollcall = await openRollcall({ db })
      const ids = await flushChildren(rollcall, 40)
      await rollcall.close()
      await expectWhole(db, ids, await finish())
    })

    it("loses nothing when the app opens it later, and closes it earlier", async () => {
      const { db } = sqlite.fresh()
      const rollcall = await openRollcall({ db })
      const before = await flushChildren(rollcall, 5, "before")
      const app = connect(db)
      const finish = keepWriting(app)
      const during = await flushChildren(rollcall, 40, "during")
      const notes = await finish()
      app.close()
      const after = await flushChildren(rollcall, 5, "after")
      await expectWhole(db, [...before, ...during, ...after], notes)
      await rollcall.close()
    })

    it("loses nothing of the app's to readers that come and go", async () => {
      const { db } = sqlite.fresh()
      const rollcall = await openRollcall({ db })
      const ids = await flushChildren(rollcall, 3)
      await rollcall.close()
      const finish = keepWriting(connect(db))
      for (let round = 0; round < 3; round++) await (await openReader({ db })).close()
      await expectWhole(db, ids, await finish())
    })

    it("never shows its lock to an app that does not wait for one", async () => {
      const { db } = sqlite.fresh()
      const app = connect(db)
      app.exec("PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 0; CREATE TABLE notes (n)")
      const notes = []
      let isOver = false
      const storing = (async () => {
        const hosts = await Promise.all([openRollcall({ db }), openRollcall({ db })])
        const ids = [await flushChildren(hosts[0], 10, "one"), await flushChildren(hosts[1], 10, "two")]
        await Promise.all(hosts.map((host) => host.close()))
        return ids.flat()
      })().finally(() => (isOver = true))
      for (; !isOver; await setImmediate()) app.exec(`INSERT INTO notes VALUES (${notes.push(notes.length + 1)})`)
      await expectWhole(db, await storing, notes)
    })
  })
