// What the tests of usage share.

import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import { type AgentThread, replayPath } from "@agent-rollcall/node"
import { createRollcall, type Item, type Rollcall, type RollcallOptions, type Turn } from "@agent-rollcall/core"
import { expect } from "vitest"
import type { ScriptedCodex } from "../support/codex.ts"

type Options = ScriptedCodex["options"]

export function configure({ env }: Options, change: (config: string) => string): void {
  const path = join(env.CODEX_HOME ?? "", "config.toml")
  writeFileSync(path, change(readFileSync(path, "utf8")))
}

export const withFeature = (setting: string) => (config: string) =>
  config.replace("[features]", `[features]\n${setting}`)

/** What the saved files give. `path` is the whole home unless given. */
export async function readSaved({ env }: Options, path = env.CODEX_HOME ?? "", settings?: RollcallOptions) {
  const rollcall = createRollcall(settings)
  const turns = new Map<string, Turn>()
  const items: Array<Item> = []
  const diagnostics: Array<string> = []
  rollcall.onTurn((turn) => turns.set(turn.threadId, turn))
  rollcall.onItem(({ item }) => items.push(item))
  rollcall.onDiagnostic(({ code }) => diagnostics.push(code))
  await replayPath(rollcall, path, { adapters: [codex] })
  return { rollcall, turns, items, diagnostics }
}

/** For a request that makes a turn. Gives that turn, once it has ended. */
export async function turnBy(rollcall: Rollcall, thread: AgentThread, method: string, params = {}): Promise<Turn> {
  const before = (await thread.settled()).id
  let latest: Turn | undefined
  const stop = rollcall.onTurn((turn) => (latest = turn))
  await thread.request(method, params)
  await expect.poll(() => latest !== undefined && latest.id !== before && latest.cause !== null).toBe(true)
  stop()
  return thread.settled()
}
