import * as Effect from "effect/Effect"
import type { StoreError } from "../errors.ts"
import { type Database, TABLES, type Work } from "./database.ts"
import { APPLICATION, FIRST_TABLES, MIGRATIONS } from "./migrations.ts"

/** The tables under a prefix, but for those of another store whose prefix starts the same. */
function tablesUnder(prefix: string, names: ReadonlySet<string>): Array<string> {
  const neighbours = [...names]
    .filter((name) => name.endsWith("meta") && name !== `${prefix}meta`)
    .map((name) => name.slice(0, -"meta".length))
    .filter((other) => FIRST_TABLES.every((table) => names.has(other + table)))
    .flatMap((other) => TABLES.map((table) => other + table))
  return [...names].filter((name) => name.startsWith(prefix) && !neighbours.includes(name))
}

/** Only reads. Zero if there is no store yet. */
const storedVersion = ({ sql, driver, prefix, meta, fail }: Database): Work<number> =>
  Effect.gen(function* () {
    const names = new Set((yield* sql.unsafe<{ name: string }>(driver.tableNames)).map(({ name }) => name))
    const [first] = tablesUnder(prefix, names)
    if (first === undefined) return 0
    const [row] = names.has(`${prefix}meta`) ? yield* sql`SELECT * FROM ${meta} LIMIT 1` : []
    const version = row?.["version"]
    if (row?.["application"] !== APPLICATION || typeof version !== "number" || version < 1) {
      return yield* fail(
        "foreign_database",
        `its table ${JSON.stringify(first)} is not Rollcall's. Choose another table prefix`,
      )
    }
    if (version > MIGRATIONS.length) {
      return yield* fail(
        "newer_version",
        `it has version ${version}, and this release knows up to ${MIGRATIONS.length}`,
      )
    }
    const missing = (version === MIGRATIONS.length ? TABLES : FIRST_TABLES).find((table) => !names.has(prefix + table))
    return missing ? yield* fail("corrupt", `its table ${prefix}${missing} is missing`) : version
  })

/** Refuses a newer or foreign database. */
export const inspect = (database: Database): Effect.Effect<number, StoreError> => database.run(storedVersion(database))

/** A reader's queries work on every version. */
export const requireStore = (database: Database): Effect.Effect<void, StoreError> =>
  Effect.flatMap(inspect(database), (version) =>
    version > 0
      ? Effect.void
      : database.fail("cannot_open", `it holds no store with the table prefix ${database.prefix}`),
  )

export const migrate = (database: Database): Effect.Effect<void, StoreError> =>
  Effect.gen(function* () {
    const { sql, driver, prefix, meta } = database
    const version = yield* inspect(database)
    yield* database.run(driver.prepareToWrite)
    if (version === MIGRATIONS.length) return
    yield* database.transaction(
      "migration",
      Effect.gen(function* () {
        // Another host may have had the lock first.
        for (const migration of MIGRATIONS.slice(yield* storedVersion(database))) {
          for (const statement of migration(prefix, driver)) yield* sql.unsafe(statement).unprepared
        }
        yield* sql`UPDATE ${meta} SET version = ${MIGRATIONS.length}`
      }),
    )
  })
