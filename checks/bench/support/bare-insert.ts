import Libsql from "libsql"

const ROWS_PER_STATEMENT = 100

/**
 * Copies a store's events and threads to a new file with the same tables, indexes and durability, in so many
 * transactions. Only the inserts are timed: the rows are ready beforehand. Gives the seconds.
 */
export function bareInsert(from: string, to: string, transactions: number): number {
  const source = new Libsql(from)
  const target = new Libsql(to)
  const rowsOf = (query: string) => source.prepare(query).raw().all()
  target.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
  target.exec(rowsOf("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL").join(";"))

  const batches = Array.from({ length: transactions }, (): Array<() => void> => [])
  for (const table of ["rollcall_events", "rollcall_threads"]) {
    const rows = rowsOf(`SELECT * FROM ${table}`)
    const row = `(${rows.slice(0, 1).flat().fill("?").join()})`
    const prepare = (height: number) => target.prepare(`INSERT INTO ${table} VALUES ${Array(height).fill(row).join()}`)
    const full = prepare(ROWS_PER_STATEMENT)
    for (let done = 0; done < rows.length; done += ROWS_PER_STATEMENT) {
      const chunk = rows.slice(done, done + ROWS_PER_STATEMENT)
      const statement = chunk.length === ROWS_PER_STATEMENT ? full : prepare(chunk.length)
      const values = chunk.flat()
      batches[Math.floor((done / rows.length) * transactions)]?.push(() => statement.run(values))
    }
  }

  const start = performance.now()
  for (const batch of batches) {
    target.exec("BEGIN IMMEDIATE")
    for (const insert of batch) insert()
    target.exec("COMMIT")
  }
  const seconds = (performance.now() - start) / 1000
  source.close()
  target.close()
  return seconds
}
