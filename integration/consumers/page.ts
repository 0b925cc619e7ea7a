// The page is written as one file, with its prose or without.

import { doesNotMatch, match } from "node:assert/strict"
import { createRollcall, replayPath } from "agent-rollcall"
import { codex } from "agent-rollcall/codex"
import { recordPage } from "agent-rollcall/feed"

const rollcall = createRollcall()
const page = recordPage(rollcall)
await replayPath(rollcall, "recordings/demo/codex-nested.jsonl", { adapters: [codex] })

match(page.html({ title: "Nested run" }), /deep finished\./)
doesNotMatch(page.html({ blankProse: true }), /deep finished\./)
page.close()
