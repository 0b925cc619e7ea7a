// Ways to undo a fix, each with the promise that the simulator must then find broken.

import { readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { apply, type Mutation } from "../../mutation/mutation.ts"

/** Its `file` is inside packages/. */
export interface UndoneFix extends Mutation {
  readonly breaks: string
}

export const pathOf = ({ file }: UndoneFix): string =>
  fileURLToPath(new URL(`../../../packages/${file}`, import.meta.url))

/** Its file's text, without the fix. */
export const undone = (fix: UndoneFix): string => apply(fix, readFileSync(pathOf(fix), "utf8"))

export const UNDONE: ReadonlyArray<UndoneFix> = [
  {
    name: "A host is fenced as soon as its lease has run out",
    file: "store-sql/src/lease.ts",
    from: "chance < LAST_CHANCES",
    to: "chance < 0",
    breaks: "a short outage fences no living host",
  },
  {
    name: "Prune does not ask which roots are open",
    file: "store-sql/src/sql/upkeep.ts",
    from: "root_id NOT IN (SELECT root_id FROM ${holds} WHERE writer_id IN (SELECT id FROM ${writers}))",
    to: "1 = 1",
    breaks: "prune spares a root that a host has open",
  },
  {
    name: "A commit does not ask whose id it writes",
    file: "store-sql/src/sql/writes.ts",
    from: "if (taken.length > 0) return taken",
    to: "",
    breaks: "an id never overwrites another root's child",
  },
  {
    name: "A commit whose reply was lost is stored again",
    file: "store-sql/src/sql/writes.ts",
    from: "if (last.batch_number === batchNumber) return last.batch_seq",
    to: "",
    breaks: "no event without a change",
  },
  {
    name: "A Stop to another host leaves includeAppOwned behind",
    file: "store-sql/src/stop.ts",
    from: "includeAppOwned: Schema.optional(Schema.Boolean),",
    to: "",
    breaks: "Stop carries every option",
  },
  {
    name: "Stop waits for the stored trees",
    file: "core/src/projection/stop.ts",
    from: "const { tree, stops } = state",
    to: "const { tree, stops } = state; await state.keeper.afterLoads(() => {})",
    breaks: "Stop reaches the provider at once",
  },
  {
    name: "A client stays paused during a Stop",
    file: "core/src/durable/pace.ts",
    from: "link.stopCount > 0 ||",
    to: "",
    breaks: "Stop hears the ends that arrive in time",
  },
  {
    name: "A budget is charged from committed events",
    file: "delegation/src/runner.ts",
    from: "rollcall.onChange((subagent, formerId) =>",
    to: "rollcall.subscribe(({ subagent }, formerId) =>",
    breaks: "a budget is enforced at once",
  },
  {
    name: "A host does not follow what another left open in its root",
    file: "core/src/durable/ledger.ts",
    from: "this.#following.follow(rootId, position)",
    to: "void 0",
    breaks: "a host shows its roots as they are stored",
  },
  {
    name: "A client reads on while the store is full",
    file: "node/src/live/intake.ts",
    from: "const room = this.#room()",
    to: "const room = undefined",
    breaks: "a client with backpressure never overflows the store",
  },
]
