import type { Subagent } from "@agent-rollcall/core"
import { subagentCount } from "../phrases.ts"
import { openStore } from "../store/open.ts"
import { warn } from "../terminal/output.ts"
import type { Destination } from "./destination.ts"

export async function inStore(db: string, keepOpen: boolean): Promise<Destination> {
  // A recovery would end what the last replay was told to keep open.
  const rollcall = await openStore(db, warn, { recovers: !keepOpen })
  const { length: closed } = rollcall.store.recovered
  if (closed > 0) warn(`rollcall: closed ${subagentCount(closed)} whose host is gone.`)
  return {
    rollcall,
    db,
    async subagents() {
      const trees: Array<ReadonlyArray<Subagent>> = []
      for (const rootId of new Set(rollcall.list().map((subagent) => subagent.rootId))) {
        trees.push((await rollcall.store.view(rootId)).subagents)
      }
      return trees.flat()
    },
    close: () => rollcall.close({ keepOpen }),
  }
}
