// `copilot --acp`. A child is a `task` call. Its own tool calls bear an `agentId`, which no frame ties to that call unless
// it runs in the background. Its words come unmarked, as if they were the root's.

import { type Fields, fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { agentNameIn, updateIn } from "../agent.ts"
import { childOfHandle, noteHandle, unnamedUnder } from "../children.ts"
import { type Context, type Dialect, keyOf, type Sighting } from "../context.ts"
import type { AcpCall } from "../dialect.ts"
import { detailsIn } from "./task.ts"

const LAUNCHED = /^Agent started in background with agent_id: ([\w-]+)/
const DELIVERED = /^Message delivered to agent ([\w-]+)/
const READ = /^Agent [^\n]{0,200}?agent_id: ([\w-]+), agent_type: [^,\n]*, status: (\w+)/
const NO_ANSWER = /^Agent completed but produced no response/

const ENDS = new Map<unknown, Sighting["state"]>([
  ["idle", "completed"],
  ["completed", "completed"],
  ["failed", "failed"],
  ["cancelled", "interrupted"],
])

const agentIdIn = ({ _meta }: Fields): string | undefined =>
  textOf(fieldsOf(fieldsOf(_meta)["github.com/copilot"]).agentId)

const isTask = (input: Fields): boolean => typeof input.agent_type === "string" && typeof input.prompt === "string"

/** `write_agent` gives a child more work, and `read_agent` tells how it stands. Copilot reads each one that goes idle. */
function laterNewsIn({ text }: AcpCall, caller: Context): Sighting | undefined {
  const written = childOfHandle(caller, DELIVERED.exec(text)?.[1])
  if (written !== undefined) return { id: written, resumes: true, state: "background" }
  const [, handle, status] = READ.exec(text) ?? []
  const [id, state] = [childOfHandle(caller, handle), ENDS.get(status)]
  if (id === undefined || state === undefined) return undefined
  const words = textOf(text.split(/^\[(?:Turn \d+|Response)\]\n/m).at(-1))
  return state === "failed" ? { id, state, error: words } : { id, state, result: words === text ? undefined : words }
}

export const copilot: Dialect = {
  name: "copilot",
  detect(frame) {
    const update = updateIn(frame)
    const input = fieldsOf(update.rawInput)
    const isOwnTask = isTask(input) && (input.mode === "sync" || input.mode === "background")
    return agentNameIn(frame) === "Copilot" || agentIdIn(update) !== undefined || isOwnTask
  },
  cancelEndsBackground: true,
  promptAwaitsBackground: true,
  promptCountsChildren: true,
  phrases: [LAUNCHED, DELIVERED, READ, NO_ANSWER, /\n\[(?:Turn \d+|Response)\]\n/],
  ownerOf(update, root) {
    const handle = agentIdIn(update)
    if (handle === undefined) return undefined
    // A new id is certain only if a single child lacks one. Otherwise its calls stay the root's.
    const seenKey = keyOf("agentSeen", handle)
    const isNew = (root.local.get(seenKey) ?? childOfHandle(root, handle)) === undefined
    root.local.set(seenKey, "")
    const [only, ...others] = isNew ? unnamedUnder(root) : []
    if (only !== undefined && others.length === 0) noteHandle(handle, only)
    return childOfHandle(root, handle)
  },
  childIn(call, caller) {
    const { status, input, output, text, listedAs } = call
    const details = detailsIn(input)
    const handle = status === "completed" ? LAUNCHED.exec(text)?.[1] : undefined
    if (handle !== undefined) return { ...details, state: "background", handle }
    if (!isTask(input) && listedAs !== "running") return status === "completed" ? laterNewsIn(call, caller) : undefined
    if (status === "completed") return { ...details, state: "completed", result: textOf(text) }
    if (status !== "failed") return { ...details, state: "running", model: textOf(input.model) }
    const error = textOf(output.message) ?? textOf(text)
    // So it ends after a cancel, and after a permission that was denied.
    return NO_ANSWER.test(error ?? "") ? { ...details, state: "interrupted" } : { ...details, state: "failed", error }
  },
}
