// Each provider's adapter reads a recording, and each builder's frames are read by its adapter.

import { deepEqual, ok } from "node:assert/strict"
import { createRollcall, replayPath } from "agent-rollcall"
import { acp } from "agent-rollcall/acp"
import { type Adapter, fieldsOf } from "agent-rollcall/adapter"
import { claude } from "agent-rollcall/claude"
import { claudeFrames } from "agent-rollcall/claude/testing"
import { codex } from "agent-rollcall/codex"
import { codexFrames } from "agent-rollcall/codex/testing"
import { copilot } from "agent-rollcall/copilot"
import { gemini } from "agent-rollcall/gemini"
import { isOpen, type Subagent } from "agent-rollcall/model"
import { opencode } from "agent-rollcall/opencode"
import { pi } from "agent-rollcall/pi"
import { qwen } from "agent-rollcall/qwen"

const adapters: Array<Adapter> = [codex, claude, opencode, acp, copilot, pi, qwen, gemini]
const rollcall = createRollcall()
for (const name of [
  "codex/v2-nested",
  "claude/nested",
  "opencode/child-completes",
  "acp/v2-nested",
  "copilot/fail",
  "pi/nested",
]) {
  await replayPath(rollcall, `recordings/${name}.jsonl`, { adapters })
}
for (const home of ["qwen/cancel", "gemini/killed", "copilot/sigkill", "opencode/v1-exports"]) {
  await replayPath(rollcall, `recordings/saved/${home}`, { adapters })
}
const subagents: ReadonlyArray<Subagent> = rollcall.list()
deepEqual(new Set(subagents.map(({ provider }) => provider)), new Set(adapters.map(({ name }) => name)))
ok(!subagents.some(({ status }) => isOpen(status)))

const init = claudeFrames.init({ sessionId: "s1", uuid: "u1", at: 0 })
deepEqual([fieldsOf(init).session_id, rollcall.attach(claude).push(init).rootId], ["s1", "s1"])
ok(codex.detect(codexFrames.statusChanged("t1", "notLoaded", 0)))
