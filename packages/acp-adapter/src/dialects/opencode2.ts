// `opencode acp` of OpenCode 2. A child is a session, which its `subagent` call names only as it returns. A client that
// asks in `_meta` is told each child's status and work. Any other gets only the work, on the root's session, during a turn.

import { type EndStatus, type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { agentNameIn, doubt, trust, updateIn } from "../agent.ts"
import { onChild, stageOf } from "../children.ts"
import { type Context, type Dialect, isRootSession, keyOf, type Sighting, take } from "../context.ts"
import type { AcpCall } from "../dialect.ts"
import { messageIn } from "../outcome.ts"
import { namedRoot } from "../roots.ts"
import { detailsIn } from "./task.ts"

const CHILD_UPDATE = "opencode/session/child_update"
const TELLS_STATUS = "tellsStatus"
const INTERRUPTED = /^(?:Tool execution interrupted|Subagent cancelled)/
const ANSWER = /^<subagent [^>\n]*>\n([^]*)\n<\/subagent>$/

const ENDS = new Map<unknown, EndStatus>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["interrupted", "interrupted"],
])

const childIn = (update: unknown): Fields => fieldsOf(fieldsOf(fieldsOf(update)._meta)["opencode/child-session"])
const isSpawn = ({ name, title }: Fields): boolean => (name ?? title) === "subagent"
const tellsStatus = ({ local }: Context): boolean => local.get(TELLS_STATUS) !== undefined

function standingOf({ status, output, text }: AcpCall, caller: Context): Sighting {
  if (status === "failed") return INTERRUPTED.test(text) ? { state: "interrupted" } : { state: "failed", error: text }
  if (fieldsOf(output.metadata).status === "running") return { state: "background", isEndTold: tellsStatus(caller) }
  return { state: "completed", result: textOf(ANSWER.exec(text)?.[1] ?? text) }
}

function onSighting(params: Fields, child: Context, root: Context): Array<Signal> {
  const { status, error, title, parentSessionId } = params
  const seen = { id: child.id, parentId: textOf(parentSessionId), name: textOf(title) }
  const [stage, end] = [stageOf(child), ENDS.get(status)]
  const unheard: Array<Signal> = stage === undefined && status !== "created" ? [{ type: "unheard", id: child.id }] : []
  if (end !== undefined) return [...unheard, ...onChild({ ...seen, state: end, error: messageIn(error) }, root)]
  const resumes = status === "running" && stage === "ended"
  if (stage !== undefined && !resumes) return []
  const prompt = take(root.local, keyOf("calledWith", child.id))
  // No call is known to wait for one that was woken, or whose start was missed.
  const state = status === "created" || prompt !== undefined || !tellsStatus(root) ? "running" : "background"
  return [...onChild({ ...seen, prompt, state, resumes, isEndTold: true }, root), ...unheard]
}

export const opencode2: Dialect = {
  name: "opencode2",
  detect(frame) {
    const { version } = fieldsOf(fieldsOf(frame.result).agentInfo)
    if (agentNameIn(frame) === "OpenCode") return Number.parseInt(textOf(version) ?? "", 10) >= 2
    const update = updateIn(frame)
    const isOwnSession = textOf(fieldsOf(frame.params).sessionId)?.startsWith("ses_") ?? false
    const isOwnCall = isSpawn(update) || "sessionID" in fieldsOf(fieldsOf(update.rawOutput).metadata)
    return frame.method === CHILD_UPDATE || "id" in childIn(update) || (isOwnSession && isOwnCall)
  },
  capabilities: { _meta: { "opencode/child-session-updates": true } },
  childrenAreSessions: true,
  showsWords: true,
  phrases: [INTERRUPTED, /^<subagent [^>\n]*>\n/, /\n<\/subagent>$/],
  readdress(method, params) {
    if (method === CHILD_UPDATE) {
      return [params.type === "update" ? "session/update" : method, { ...params, sessionId: params.childSessionId }]
    }
    const { id, parentID, title } = childIn(params.update)
    if (id === undefined) return undefined
    return [method, { ...params, sessionId: id, rootSessionId: params.sessionId, parentSessionId: parentID, title }]
  },
  childIn(call, caller) {
    const { status, input, output } = call
    const inputKey = keyOf("inputOf", caller.id, call.id)
    if (status !== "completed" && status !== "failed") {
      if (typeof input.agent !== "string" || typeof input.prompt !== "string") return undefined
      caller.local.set(
        inputKey,
        JSON.stringify({ description: textOf(input.description), agent: input.agent, prompt: input.prompt }),
      )
      const id = textOf(input.sessionID)
      if (id === undefined) return undefined
      if (!tellsStatus(caller)) return { id, resumes: true, state: "running", prompt: input.prompt }
      // Its status will begin the run.
      return void caller.local.set(keyOf("calledWith", id), input.prompt)
    }
    const asked: Fields = { ...fieldsOf(JSON.parse(take(caller.local, inputKey) ?? "{}")), ...input }
    const id = textOf(fieldsOf(output.metadata).sessionID)
    if (id === undefined) return undefined
    // No status told of it, as in a load, so none tells of its own children.
    const hidesChildren = !tellsStatus(caller) || stageOf({ ...caller, id }) === undefined
    return { ...detailsIn(asked), role: textOf(asked.agent), id, hidesChildren, ...standingOf(call, caller) }
  },
  read(method, params, context) {
    if (method !== CHILD_UPDATE && method !== "session/update") return []
    if ("childSessionId" in params) context.local.set(TELLS_STATUS, "")
    const root = { ...context, id: textOf(params.rootSessionId) ?? context.id }
    const signals = isRootSession(root) ? [] : namedRoot(root)
    // Until a status shows that they are told, a child that stays silent is not seen.
    if (params.status === "created") signals.push(...trust(root))
    else if (!tellsStatus(root) && isSpawn(fieldsOf(params.update))) signals.push(...doubt(root))
    return root.id === context.id ? signals : [...signals, ...onSighting(params, context, root)]
  },
}
