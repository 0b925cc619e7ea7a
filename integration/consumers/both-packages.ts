// A tree, an adapter or an error from one plain package works with the functions of the other.

import { equal, rejects } from "node:assert/strict"
import { readFileSync } from "node:fs"
import { openRollcall } from "agent-rollcall/store-sql"
import { replay, UnknownId } from "agent-rollcall-core"
import { codex } from "agent-rollcall-core/codex"

const rollcall = await openRollcall({ db: "both.db" })
await replay(rollcall, readFileSync("recordings/demo/codex-nested.jsonl"), { adapters: [codex] })
equal(rollcall.list().length, 2)
await rejects(rollcall.stop("nobody"), UnknownId)
await rollcall.close()
