// Statements on a synchronous connection, whichever library made it.

import type { SqliteConnection, SqliteStatement, SqliteValue } from "../api.ts"
import { SqliteFault } from "./sqlite-faults.ts"

export const CACHED_STATEMENTS = 200

export type Row = Record<string, unknown>

/** Each method throws what SQLite reports. */
export interface Session {
  readonly query: (text: string, params: ReadonlyArray<SqliteValue>) => Array<Row>
  readonly exec: (text: string) => void
}

/** better-sqlite3 refuses `all` for a statement that gives no rows. */
export const givesRows = (text: string): boolean => /^\s*(SELECT|WITH|PRAGMA)\b|\bRETURNING\b/i.test(text)

/** An app may have set its connection to give integers as bigints. */
function withNumbers(found: unknown): Row {
  const row: Row = Object(found)
  for (const column in row) if (typeof row[column] === "bigint") row[column] = Number(row[column])
  return row
}

export function sessionOn(connection: SqliteConnection): Session {
  const statements = new Map<string, { readonly statement: SqliteStatement; readonly hasRows: boolean }>()
  const prepared = (text: string) => {
    let entry = statements.get(text)
    if (entry === undefined) {
      if (statements.size >= CACHED_STATEMENTS) statements.clear()
      entry = { statement: connection.prepare(text), hasRows: givesRows(text) }
      // A pragma is worked out as it is prepared.
      if (!text.startsWith("PRAGMA")) statements.set(text, entry)
    }
    return entry
  }
  // libsql aborts the process if a closed connection is used.
  const requireOpen = () => {
    if ("open" in connection && connection.open === false) throw new SqliteFault("closed", "its connection is not open")
  }
  return {
    query(text, params) {
      requireOpen()
      const { statement, hasRows } = prepared(text)
      if (hasRows) return statement.all(...params).map(withNumbers)
      statement.run(...params)
      return []
    },
    exec(text) {
      requireOpen()
      connection.exec(text)
    },
  }
}
