import * as Effect from "effect/Effect"
import type { Tables } from "../tables.ts"
import type { Database } from "./database.ts"
import { keyOf, unescaped } from "./text.ts"

export const makeDigests = ({
  sql,
  prefix,
  digests,
  run,
  transaction,
  insert,
}: Database): Pick<Tables, "digests" | "hasDigest" | "addDigest"> => ({
  digests: Effect.map(run(sql<{ digest: string }>`SELECT DISTINCT digest FROM ${digests}`), (rows) =>
    rows.map(({ digest }) => unescaped(digest)),
  ),

  hasDigest: (digest) =>
    Effect.map(
      run(sql`SELECT digest FROM ${digests} WHERE digest = ${keyOf(digest)} LIMIT 1`),
      (rows) => rows.length > 0,
    ),

  addDigest: (digest, rootIds) =>
    transaction(
      "exclusive",
      insert(
        (values) => `INSERT INTO ${prefix}digests (digest, root_id) VALUES ${values} ON CONFLICT DO NOTHING`,
        // A recording with no root is remembered too.
        (rootIds.length > 0 ? rootIds : [""]).map((rootId) => [keyOf(digest), keyOf(rootId)]),
      ),
    ),
})
