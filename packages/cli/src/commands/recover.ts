import { subagentCount } from "@agent-rollcall/feed/internal/display"
import { usageFailure } from "../failure.ts"
import { openStore, storedRoots, withReader } from "../store.ts"
import { print } from "../terminal/output.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { renderRecords } from "../views/records.ts"

export async function run({ db, json }: FlagsOf<"recover">): Promise<void> {
  if (db === undefined) throw usageFailure("Name the store: rollcall recover --db DB.")
  // A writer would make a new store of a mistyped path, and find nothing wrong with it.
  await withReader(db, async () => {})
  const rollcall = await openStore(db)
  const { recovered } = rollcall.store
  const rootIds = recovered.map(({ rootId }) => rootId)
  const around = await storedRoots(rollcall.store, rootIds).finally(rollcall.close)
  if (!json) {
    if (recovered.length === 0) return print(["Nothing to close: no host that is gone left a subagent open."])
    await print([`Closed ${subagentCount(recovered.length)} whose host is gone.`, ""])
  }
  await print(renderRecords({ subagents: recovered, ...around }, json))
}
