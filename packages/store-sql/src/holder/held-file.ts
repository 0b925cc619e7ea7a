// A SQLite file that is open in another process. POSIX locks belong to a process: two copies of SQLite in one do not see
// each other's, and closing any descriptor of the file drops them all. So this process never opens the file.

import { missingBuildIn } from "@agent-rollcall/node/internal"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { OpenFile } from "../drivers/sqlite-file.ts"
import { attempt, givesRows, type SqliteHandle } from "../drivers/sqlite.ts"
import { StoreFailed } from "../errors.ts"
import { Holder } from "./holder.ts"

// One holder serves all the stores of this thread, for as long as any is open.
let shared: Holder | undefined
let users = 0
let lastFile = 0

const useHolder: Effect.Effect<unknown, never, Scope.Scope> = Effect.acquireRelease(
  Effect.sync(() => users++),
  () => Effect.suspend(() => (--users === 0 && shared !== undefined ? shared.stop : Effect.void)),
)

/** A holder that has just answered, or has just ended. One that ended earlier is replaced. */
const checkedHolder: Effect.Effect<Holder> = Effect.suspend(() => {
  if (shared === undefined || shared.end !== undefined) shared = new Holder()
  return Effect.as(shared.ping, shared)
})

/** Inside a transaction, only a statement that gives rows is waited for, and the last. */
function handleIn(holder: Holder, file: number): SqliteHandle {
  let isInside = false
  return {
    query(text, params) {
      if (givesRows(text)) return holder.ask({ op: "all", file, text, params })
      holder[isInside ? "tell" : "ask"]({ op: "run", file, text, params })
      return []
    },
    exec(text) {
      if (text.startsWith("BEGIN")) isInside = true
      else if (text === "COMMIT" || text === "ROLLBACK") isInside = false
      holder[isInside ? "tell" : "ask"]({ op: "exec", file, text })
    },
  }
}

export const inHolder: OpenFile = (url) =>
  Effect.gen(function* () {
    const file = ++lastFile
    let opened: { readonly holder: Holder; readonly handle: SqliteHandle } | undefined
    let isClosed = false
    yield* useHolder
    yield* Effect.addFinalizer(() =>
      Effect.suspend(() => {
        isClosed = true
        const holder = opened?.holder
        if (holder === undefined) return Effect.void
        return Effect.ignore(
          Effect.andThen(
            holder.ping,
            attempt(() => holder.ask({ op: "close", file })),
          ),
        )
      }),
    )

    function requireOpen(): void {
      if (isClosed) throw new StoreFailed("closed", "its connection is not open")
    }

    function handleOf(holder: Holder): SqliteHandle {
      requireOpen()
      if (opened === undefined && holder.end !== undefined) {
        const missingBuild = missingBuildIn(holder.end)
        if (missingBuild) throw new StoreFailed("cannot_open", missingBuild)
        const advice = "Install libsql beside the app, or lend Rollcall a connection"
        throw new StoreFailed("cannot_open", `no process could be started to hold it (${holder.end}). ${advice}`)
      }
      if (opened?.holder !== holder) {
        // A file that has gone since it was first opened is not made anew.
        holder.ask({ op: "open", file, text: opened === undefined ? url : url.replace(/rwc$/, "rw") })
        opened = { holder, handle: handleIn(holder, file) }
      }
      return opened.handle
    }

    return (use) =>
      attempt(requireOpen).pipe(
        Effect.zipRight(checkedHolder),
        Effect.flatMap((holder) => attempt(() => use(handleOf(holder)))),
      )
  })
