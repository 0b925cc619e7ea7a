// An app that keeps rows of its own in the store's database.

import { setTimeout as sleep } from "node:timers/promises"
import { expect } from "vitest"
import { adapter, report, root, spawn } from "../provider.ts"

export const valueOf = (connection, text) => Object.values(connection.prepare(text).all()[0])[0]

export const notesOf = (connection) =>
  connection
    .prepare("SELECT n FROM notes ORDER BY n")
    .all()
    .map(({ n }) => Number(n))

/** Writes in transactions that span an await, and rolls every third back. Any error of SQLite's fails the test. */
export function keepWriting(connection) {
  const kept = []
  let isOver = false
  connection.exec("CREATE TABLE IF NOT EXISTS notes (n INTEGER, text TEXT)")
  const writing = (async () => {
    for (let n = 1; !isOver; n++) {
      connection.exec(`BEGIN IMMEDIATE; INSERT INTO notes VALUES (${n}, hex(randomblob(250)))`)
      await sleep(1)
      connection.exec(n % 3 === 0 ? "ROLLBACK" : "COMMIT")
      if (n % 3 !== 0) kept.push(n)
      await sleep(2)
    }
  })()
  return async () => {
    isOver = true
    await writing
    expect(kept.length).toBeGreaterThan(0)
    return kept
  }
}

/** Flushes each child by itself, and gives their ids. */
export async function flushChildren(rollcall, count, rootId = "root") {
  const connection = rollcall.attach(adapter)
  connection.push(root(rootId))
  const ids = Array.from({ length: count }, (_, n) => `${rootId}-${n}`)
  for (const id of ids) {
    connection.push([...spawn(id, rootId), report(id)])
    await rollcall.flush()
    await sleep(1)
  }
  return ids
}

export const storedIds = async (store) => (await store.view()).subagents.map(({ id }) => id)
