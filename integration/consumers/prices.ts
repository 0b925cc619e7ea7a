// The price list prices a recording, and names a model that it does not know.

import { deepEqual, equal, ok } from "node:assert/strict"
import { createRollcall, replayPath } from "agent-rollcall"
import { codex } from "agent-rollcall/codex"
import { priceList } from "agent-rollcall/prices"

const request = { inputTokens: 1000, at: null }
equal(priceList()("anthropic/claude-sonnet-4-5-20250929[1m]", request)?.output, 15)
equal(priceList()("claude-sonnet-4-50", request), undefined)

const rollcall = createRollcall({ prices: priceList(() => ({ input: 1, output: 1 })) })
await replayPath(rollcall, "recordings/demo/codex-nested.jsonl", { adapters: [codex] })
const children = rollcall.list()
deepEqual(
  children.map(({ unpricedModels }) => unpricedModels),
  [[], []],
)
ok(children.every(({ estimatedCostUsd }) => estimatedCostUsd !== null && estimatedCostUsd > 0))
