// A resumed Claude says nothing of the children that the conversation has had. Its saved files do.

import { existsSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { basename, join } from "node:path"
import {
  type AttachOptions,
  type Connection,
  createRollcall,
  isOpen,
  type Rollcall,
  type Subagent,
} from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { type HintSource, messageOf, type Signal } from "@agent-rollcall/core/adapter"
import { markLacking } from "@agent-rollcall/core/internal"
import { claude } from "../adapter.ts"
import { nthRun } from "../saved/rows.ts"

const SAVED_HINTS: ReadonlyArray<HintSource> = [
  "call_returned",
  "status_patch",
  "idle",
  "unloaded",
  "hearsay",
  "lost_sight",
]

interface Resumed extends Pick<AttachOptions, "prefix" | "record" | "env"> {
  readonly connection: Connection
  /** The provider's id of the root, which is declared. */
  readonly threadId: string
}

/** The name of a project's folder is Claude's own affair, so the session is looked for. */
export async function findSession(projects: string, sessionId: string): Promise<string | undefined> {
  const folders = await readdir(projects).catch(() => [])
  return folders
    .map((folder) => join(projects, folder, `${basename(sessionId)}.jsonl`))
    .find((path) => existsSync(path))
}

/** The tree's usage is then not complete either. */
export function tellOfMissing({ connection, threadId }: Resumed, why: string): void {
  markLacking(connection, threadId)
  connection.warn("missing_file", `Earlier subagents may be missing: ${why}`)
}

/** The files count runs in their own way, so they are read apart from the children that are known already. */
async function readChildren(path: string, { limits }: Rollcall, resumed: Resumed): Promise<ReadonlyArray<Subagent>> {
  const saved = createRollcall({ limits })
  saved.onDiagnostic(({ code, message, file }) => {
    if (code === "unlisted_child" || code === "missing_file") markLacking(resumed.connection, resumed.threadId)
    resumed.connection.warn(code, `In ${file ?? path}: ${message}`)
  })
  await replayPath(saved, path, {
    adapters: [claude],
    onProblem: (problem) => tellOfMissing(resumed, `${problem.path} could not be read. ${problem.message}`),
  }).catch((error) => tellOfMissing(resumed, `${path} could not be read. ${messageOf(error)}`))
  return saved.list()
}

function tallyOf({ id, usage, steps }: Subagent): Signal {
  const { complete: _, incompleteReason, ...tokens } = usage
  return { type: "tally", id, tokens, steps, costUsd: null, incompleteReason }
}

function startOf(child: Subagent, rootId: string): Array<Signal> {
  const { id, parentId, name, nickname, role, model, prompt, spawnCallId } = child
  const runs = Array.from({ length: child.run }, (_, index): Signal => ({ type: "run", id, run: nthRun(index + 1) }))
  return [
    ...runs,
    { type: "register", id, parentId: parentId ?? rootId, name, nickname, role, model, prompt, spawnCallId },
  ]
}

/** One whose end was not saved is left open, to be lost with the connection. */
function endOf(child: Subagent): Array<Signal> {
  const { id, status, cause, result, error, toolCalls, contextTokens } = child
  const figures: Array<Signal> = [{ type: "output", id, passive: true, toolCalls, contextTokens }, tallyOf(child)]
  if (isOpen(status)) return figures
  if (cause === "reported") return [...figures, { type: "report", id, status, result, error }]
  const source = SAVED_HINTS.find((hint) => hint === cause)
  return source === undefined ? figures : [...figures, { type: "hint", id, source, status, result, error }]
}

/** Lists the children that are not listed yet. Of the others, only what they have spent since is news. */
export async function listEarlierChildren(rollcall: Rollcall, path: string, resumed: Resumed): Promise<void> {
  const { connection, threadId, prefix = "", record, env } = resumed
  const children = await readChildren(path, rollcall, resumed)
  await rollcall.flush().catch(() => {})
  const rootId = connection.turn(threadId)?.rootId
  const known = new Map(rollcall.list({ rootId }).map((child) => [child.id, child]))
  const fresh = children.filter(({ id }) => !known.has(prefix + id))
  connection.signal(
    children.filter(({ id, steps }) => steps > (known.get(prefix + id)?.steps ?? Infinity)).map(tallyOf),
  )
  if (fresh.length === 0) return
  let time: number | null = null
  // A connection of their own gives them their own times, and its end leaves none of them open.
  const past = rollcall.attach(claude, { prefix, record, env, time: () => time ?? undefined })
  for (const child of fresh) {
    time = child.startedAt
    past.signal(startOf(child, threadId))
    time = child.endedAt
    past.signal(endOf(child))
    await past.room()
  }
  past.end()
}
