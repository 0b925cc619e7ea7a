import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { dbOption, flag } from "../options.ts"
import { openStore, withReader } from "../store/open.ts"
import { print } from "../terminal/output.ts"
import { renderRecords } from "../views/records.ts"

const config = {
  db: dbOption("The store to repair"),
  json: flag("json", 'Print the children that were closed as {"subagents": [...]}.'),
}

async function run({ db, json }: Command.Command.ParseConfig<typeof config>): Promise<void> {
  if (db === undefined) throw usageFailure("Name the store: rollcall recover --db DB.")
  // A writer would make a new store of a mistyped path, and find nothing wrong with it.
  await withReader(db, async () => {})
  const rollcall = await openStore(db)
  const { recovered } = rollcall.store
  await rollcall.close()
  if (!json) {
    if (recovered.length === 0) return print(["Nothing to close: no host that is gone left a subagent open."])
    await print([`Closed ${recovered.length} subagent${recovered.length === 1 ? "" : "s"} whose host is gone.`, ""])
  }
  await print(await renderRecords(recovered, json))
}

export const recoverCommand = Command.make("recover", config, (options) =>
  Effect.tryPromise({ try: () => run(options), catch: (error) => error }),
).pipe(Command.withDescription("Close the subagents that dead hosts left open in a store."))
