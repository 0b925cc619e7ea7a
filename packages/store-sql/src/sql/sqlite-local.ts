// A SQLite file that is open in this process, which is safe only if nothing else in it can touch the file.

import * as Effect from "effect/Effect"
import Libsql from "libsql"
import type { OpenFile } from "./sqlite-file.ts"
import { sessionOn } from "./sqlite-session.ts"
import { attempt } from "./sqlite.ts"

export const openFile: OpenFile = (url) =>
  Effect.acquireRelease(
    attempt(() => new Libsql(url, { timeout: 0 })),
    (database) => Effect.sync(() => database.close()),
  ).pipe(
    Effect.map(sessionOn),
    Effect.map((session) => (use) => attempt(() => use(session))),
  )
