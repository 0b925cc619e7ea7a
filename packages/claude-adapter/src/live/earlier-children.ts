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
  type RootRecord,
  type Subagent,
} from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { type HintSource, messageOf, type ModelRequest, type Signal } from "@agent-rollcall/core/adapter"
import { markLacking } from "@agent-rollcall/core/internal"
import { claude } from "../adapter.ts"
import type { Kinship } from "../saved/family.ts"
import { nthRun } from "../saved/rows.ts"
import { savedSessions } from "../saved/sessions.ts"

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

interface Earlier extends Subagent {
  readonly requests: ReadonlyArray<ModelRequest>
}

interface Past {
  readonly root: RootRecord | undefined
  readonly children: ReadonlyArray<Earlier>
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
async function readPast(path: string, { limits }: Rollcall, resumed: Resumed): Promise<Past> {
  let family: Kinship | undefined
  const saved = createRollcall({ limits })
  saved.onDiagnostic(({ code, message, file }) => {
    if (code === "unlisted_child" || code === "missing_file") markLacking(resumed.connection, resumed.threadId)
    resumed.connection.warn(code, `In ${file ?? path}: ${message}`)
  })
  await replayPath(saved, path, {
    adapters: [{ ...claude, saved: savedSessions((opened) => (family = opened)) }],
    onProblem: (problem) => tellOfMissing(resumed, `${problem.path} could not be read. ${problem.message}`),
  }).catch((error) => tellOfMissing(resumed, `${path} could not be read. ${messageOf(error)}`))
  const requestsOf = (id: string) => [...(family?.lives.transcriptOf(id).requests.byId.values() ?? [])]
  return {
    root: saved.roots()[0],
    children: saved.list().map((child) => ({ ...child, requests: requestsOf(child.id) })),
  }
}

function tallyOf({ id, usage, steps, requests }: Earlier): Signal {
  const { complete: _, incompleteReason, ...tokens } = usage
  return { type: "tally", id, tokens, steps, costUsd: null, incompleteReason, requests }
}

function startOf(child: Subagent, rootId: string): Array<Signal> {
  const { id, parentId, name, nickname, role, model, prompt, spawnCallId, cwd, effort, phase, outputFile } = child
  const runs = Array.from({ length: child.run }, (_, index): Signal => ({ type: "run", id, run: nthRun(index + 1) }))
  return [
    ...runs,
    { type: "register", id, parentId: parentId ?? rootId, name, nickname, role, model, prompt, spawnCallId },
    { type: "describe", id, cwd, effort, phase, outputFile },
    // What it said is in its file, and is not kept.
    { type: "unheard", id },
  ]
}

/** One whose end was not saved is left open, to be lost with the connection. */
function endOf(child: Earlier): Array<Signal> {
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
  const { root, children } = await readPast(path, rollcall, resumed)
  await rollcall.flush().catch(() => {})
  if (root?.title) connection.signal([{ type: "describe", id: threadId, prompt: root.title, model: root.model }])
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
