import * as Effect from "effect/Effect"
import type { Database, TABLES, Work } from "./database.ts"

/** The rows whose `column` is one of any number of keys. `condition` is SQL of our own. */
export function selectIn<Row extends object>(
  { sql, driver, prefix }: Database,
  columns: string,
  table: (typeof TABLES)[number],
  column: string,
  keys: Iterable<string>,
  condition = "1 = 1",
): Work<Array<Row>> {
  return Effect.gen(function* () {
    const all = [...keys]
    const found: Array<ReadonlyArray<Row>> = []
    for (let done = 0; done < all.length;) {
      const chunk = all.slice(done, (done += driver.rowsPerStatement(all.length - done)))
      const list = chunk.map((_, index) => driver.placeholder(index + 1)).join()
      const text = `SELECT ${columns} FROM ${prefix}${table} WHERE ${column} IN (${list}) AND ${condition}`
      found.push(yield* sql.unsafe<Row>(text, chunk))
    }
    return found.flat()
  })
}
