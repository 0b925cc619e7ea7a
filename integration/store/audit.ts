import { deepStrictEqual } from "node:assert"
import { openReader } from "@agent-rollcall/store-sql"
import { expect } from "vitest"
import { postgres, postgresUrl, sqlite } from "../../packages/store-sql/test/databases.ts"

/** A commit that a killed host had sent may still land. Until then, its transaction holds the writers' lock. */
function lastCommit(database) {
  if (database.db !== postgresUrl) return sqlite.query(database, "PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE; COMMIT")
  return postgres.query(database, `BEGIN; LOCK TABLE ${database.tablePrefix}meta IN EXCLUSIVE MODE; COMMIT`)
}

async function readLog(reader) {
  const log = []
  for await (const event of reader.log()) log.push(event)
  return log
}

const byId = (subagents) => new Map(subagents.map((subagent) => [subagent.id, subagent]))

/** Checks what must hold of a store at any moment when nobody writes, and gives its content. */
export async function audit(database, delivered) {
  await lastCommit(database)
  const reader = await openReader(database)
  const log = await readLog(reader)
  const { subagents } = await reader.view().finally(reader.close)

  expect(log.map(({ seq }) => seq)).toEqual(log.map((_, index) => index + 1))
  for (const event of delivered) deepStrictEqual(log[event.seq - 1], event)
  deepStrictEqual(byId(subagents), byId(log.map(({ subagent }) => subagent)))

  const open = new Set()
  const outOfTurn = log.filter(({ type, subagent: { id } }) => {
    if (type === "started") return open.size === open.add(id).size
    return type === "ended" && !open.delete(id)
  })
  expect(outOfTurn).toEqual([])
  return { log, subagents }
}
